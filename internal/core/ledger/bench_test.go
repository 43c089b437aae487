package ledger_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// BenchmarkLoad builds a fleet of 10,000 nodes and 100,000 holds, as at a start.
func BenchmarkLoad(b *testing.B) {
	before := heapInUse()
	dc := coretest.NewDatacentre(b, 10_000)
	for i := range 100_000 {
		node := dc.Random.IntN(len(dc.Instances))
		dc.Claims = append(dc.Claims, ledger.Claim{ID: fmt.Sprintf("%036d", i), Name: fmt.Sprintf("rsv-%036d", i), Project: api.DefaultProject, Holds: []api.Hold{{
			Instance: dc.Instances[node].Name, CPUMillis: 100 + dc.Random.Int64N(1000), MemoryBytes: 1 << 30,
			Devices: []api.DeviceHold{{Class: api.GPU, Index: i % 8, Fraction: 100 * (1 + dc.Random.Int64N(10))}},
		}}})
	}
	coretest.ReportMedian(b, func() {
		dc.Lab = coretest.NewLab(b)
		for _, instance := range dc.Instances {
			dc.PutInstance(instance)
		}
		dc.Grant(dc.Claims...)
	})
	dc.Instances, dc.Claims = nil, nil
	b.ReportMetric(float64(heapInUse()-before)/(1<<20), "MiB")
	runtime.KeepAlive(dc)
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapInuse)
}
