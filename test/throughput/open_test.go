package throughput_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// BenchmarkOpen is the time from starting dibs serve on a large fleet to its first
// answer about the whole of it, and the most memory that the process has had by then.
func BenchmarkOpen(b *testing.B) {
	const nodes, holds, cardsHeld = 10_000, 100_000, 60_000
	server := dibstest.Build(b).Serve(b, dibstest.SQLite.Database(b))
	admin := connectTo(b, server)
	addNodes(b, admin, nodes)
	check(b, inParallel(clients, holds, func(i int) error {
		claim := dibstest.GPUs("H100:1")
		resources := claim.Requests[0].Resources
		resources.CPU, resources.Memory = new(api.Quantity("4")), new(api.Quantity("32Gi"))
		if i >= cardsHeld {
			resources.GPU = nil
		}
		_, err := client.Create(b.Context(), admin, claim)
		return err
	}))
	var peak float64
	for b.Loop() {
		server.Kill()
		server.Start()
		expectHeld(b, admin, cardsHeld)
		peak = max(peak, peakMebibytes(server.PID()))
	}
	report(b, b.Elapsed().Seconds()/float64(b.N), "s/open")
	if peak > 0 {
		report(b, peak, "peak-MiB")
	}
}

// peakMebibytes is the most resident memory of a process so far, or 0 off Linux.
func peakMebibytes(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		return 0
	}
	kibibytes, _ := strconv.ParseFloat(string(found[1]), 64)
	return kibibytes / 1024
}
