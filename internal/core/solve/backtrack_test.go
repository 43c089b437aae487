package solve_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestMain(m *testing.M) { coretest.Main(m) }

// vector is cards, cores and gibibytes.
type vector [3]int

// countsOfNodes marks each number of nodes on which the parts can lie, by trying every assignment.
func countsOfNodes(parts, free []vector, tenants []int, possible map[int]bool) {
	if len(parts) == 0 {
		used := 0
		for _, n := range tenants {
			used += min(n, 1)
		}
		possible[used] = true
		return
	}
	p := parts[0]
	for i, before := range free {
		free[i] = vector{before[0] - p[0], before[1] - p[1], before[2] - p[2]}
		if slices.Min(free[i][:]) >= 0 {
			tenants[i]++
			countsOfNodes(parts[1:], free, tenants, possible)
			tenants[i]--
		}
		free[i] = before
	}
}

// drawNodes makes equal nodes that are partly held, and lists what is free on each.
func drawNodes(t *rapid.T) (*coretest.Lab, []vector) {
	pick := func(choices ...int) int { return coretest.Pick(t, choices...) }
	l := coretest.NewLab(t)
	free := make([]vector, pick(3, 4, 5, 6))
	for i := range free {
		name := fmt.Sprint("node-", i)
		l.Put(coretest.H100Server(name, 6, "'cpu': 10, 'memory': '10Gi'"))
		held := vector{pick(0, 0, 1, 3), pick(0, 0, 2, 6), pick(0, 0, 2, 6)}
		h := api.Hold{Instance: name, CPUMillis: int64(held[1]) * 1000, MemoryBytes: int64(held[2]) << 30}
		for card := range held[0] {
			h.Devices = append(h.Devices, api.DeviceHold{Class: api.GPU, Index: card, Fraction: api.WholeCard})
		}
		l.Record(name, l.Request(coretest.GPU("1")), []api.Hold{h})
		free[i] = vector{6 - held[0], 10 - held[1], 10 - held[2]}
	}
	return l, free
}

func drawParts(t *rapid.T) (parts []vector, bundles []string) {
	pick := func(choices ...int) int { return coretest.Pick(t, choices...) }
	for i := range pick(5, 6, 7, 8) {
		p := vector{pick(0, 1, 2, 2, 3, 4), pick(1, 2, 3, 5, 6), pick(1, 2, 3, 5, 6)}
		if i > 0 && coretest.Pick(t, false, false, true) {
			p = parts[i-1]
		}
		parts = append(parts, p)
		bundle := fmt.Sprintf("{'GPU/H100/count': %d, 'CPU': %d, 'Memory': %d}", p[0], p[1]*1000, p[2]*1024)
		bundles = append(bundles, bundle)
	}
	return parts, bundles
}

// The oracle's cases are mostly decided greedily. These are larger and plainer, with
// nodes that repeat and dominate one another, so that they reach the search's pruning.
func TestBacktrackingAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, free := drawNodes(t)
		parts, bundles := drawParts(t)
		possible := map[int]bool{}
		countsOfNodes(parts, free, make([]int, len(free)), possible)
		var fewest, most int
		if counts := slices.Sorted(maps.Keys(possible)); len(counts) > 0 {
			fewest = counts[0]
			most = counts[len(counts)-1]
		}
		for strategy, want := range map[string]int{"PACK": fewest, "SPREAD": most} {
			holds, refusal := l.Try("gang", l.Request(coretest.Group(strategy, bundles...)))
			if coretest.CountInstances(holds) != want {
				t.Fatalf("%s put %v on %v as %s, %+v; want %d nodes",
					strategy, parts, free, coretest.Layout(holds), refusal, want)
			}
		}
	})
}
