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
	dc.Claims = smallClaims(dc, 100_000)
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

// smallClaims draws claims that each hold a little of one card.
func smallClaims(dc *coretest.Datacentre, count int) []ledger.Claim {
	claims := make([]ledger.Claim, count)
	for i := range claims {
		hold := api.Hold{
			Instance:    dc.Instances[dc.Random.IntN(len(dc.Instances))].Name,
			CPUMillis:   100 + dc.Random.Int64N(1000),
			MemoryBytes: 1 << 30,
			Devices:     []api.DeviceHold{{Class: api.GPU, Index: i % 8, Fraction: 100 * (1 + dc.Random.Int64N(10))}},
		}
		id := fmt.Sprintf("%036d", i)
		claims[i] = ledger.Claim{ID: id, Name: "rsv-" + id, Project: api.DefaultProject, Holds: []api.Hold{hold}}
	}
	return claims
}

// BenchmarkCommit is a clone and one write, on 10,000 nodes with 50,000 claims under a quota.
func BenchmarkCommit(b *testing.B) {
	dc := coretest.NewDatacentre(b, 10_000)
	dc.Limit("{'cpu': 1000000}")
	claims := smallClaims(dc, 50_000)
	dc.Grant(claims...)
	for name, write := range map[string]func(*ledger.Ledger){
		"grant":        func(l *ledger.Ledger) { l.Grant(claims[dc.Random.IntN(len(claims))]) },
		"put-instance": func(l *ledger.Ledger) { l.PutInstance(dc.Instances[dc.Random.IntN(len(dc.Instances))]) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			coretest.ReportMedian(b, func() {
				dc.Ledger = dc.Clone()
				write(dc.Ledger)
			})
		})
	}
}
