//go:build unix

package discover_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// generators make an input of some nodes with eight cards each.
var generators = []struct {
	name, start, between, end string
	node                      func(i int) string
}{
	{name: "csv", start: "Host;CPUs;RAM;GPUs;Rack\n", node: func(i int) string {
		return fmt.Sprintf("gpu-%d;128;1,5 TB;8x NVIDIA H100 80GB HBM3;r%d\n", i, i/16)
	}},
	{name: "smi-query", start: "host, index, name, uuid, memory.total [MiB]\n", node: func(i int) (text string) {
		for card := range 8 {
			text += fmt.Sprintf(
				"gpu-%d, %d, NVIDIA H100 80GB HBM3, GPU-%08x-1111-2222-3333-444455556666, 81559 MiB\n", i, card,
				i*8+card,
			)
		}
		return text
	}},
	{name: "smi-list", node: func(i int) (text string) {
		for card := range 8 {
			text += fmt.Sprintf(
				"gpu-%d: GPU %d: NVIDIA H100 80GB HBM3 (UUID: GPU-%08x-1111-2222-3333-444455556666)\n", i, card,
				i*8+card,
			)
		}
		return text
	}},
	{name: "slurm.conf", node: func(i int) string {
		return fmt.Sprintf("NodeName=gpu-%d CPUs=128 RealMemory=1536000 Gres=gpu:h100:8 Features=ib\n", i)
	}},
	{name: "scontrol", node: func(i int) string {
		return fmt.Sprintf("NodeName=gpu-%d\n   CPUAlloc=0 CPUTot=128\n   Gres=gpu:h100:8(S:0-1)\n"+
			"   RealMemory=1536000\n   State=IDLE TmpDisk=0\n%s\n",
			i, strings.Repeat("   CurrentWatts=0 AveWatts=0\n", 20))
	}},
	{name: "kubernetes", start: `{"items": [`, between: ",", end: "]}", node: func(i int) string {
		return fmt.Sprintf(`{"metadata": {"name": "gpu-%d",
			"labels": {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}},
			"status": {"allocatable": {"cpu": "127900m", "memory": "1536Gi", "nvidia.com/gpu": "8"},
			"images": [%s{}]}}`,
			i, strings.Repeat(`{"names": ["registry.example/team/image:1.2.3"], "sizeBytes": 123456789},`, 60))
	}},
}

// BenchmarkDiscover reads a fleet and writes it as HCL. Growth is linear if the
// time and the bytes for each node are the same at both sizes.
func BenchmarkDiscover(b *testing.B) {
	for _, g := range generators {
		for _, size := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", g.name, size), func(b *testing.B) {
				nodes := make([]string, size)
				for i := range nodes {
					nodes[i] = g.node(i)
				}
				input := g.start + strings.Join(nodes, g.between) + g.end
				cpuBefore, bytesBefore := spent(b)
				for b.Loop() {
					fleet := mustRead(b, options{}, input)
					if err := fleet.WriteHCL(io.Discard, nil); err != nil || len(fleet.Instances) != size {
						b.Fatalf("%d instances: %v", len(fleet.Instances), err)
					}
				}
				cpu, bytes := spent(b)
				b.ReportMetric(float64((cpu-cpuBefore).Microseconds())/float64(b.N*size), "cpu-µs/node")
				b.ReportMetric(float64(bytes-bytesBefore)/1000/float64(b.N*size), "kB/node")
			})
		}
	}
}

// spent is the processor time, the collector's included, and the bytes allocated so far.
func spent(b *testing.B) (time.Duration, uint64) {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), memory.TotalAlloc
}
