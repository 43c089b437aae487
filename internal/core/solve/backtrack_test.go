package solve_test

import (
	"fmt"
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
	for i, before := range free {
		p := parts[0]
		if free[i] = (vector{before[0] - p[0], before[1] - p[1], before[2] - p[2]}); min(free[i][0], free[i][1], free[i][2]) >= 0 {
			tenants[i]++
			countsOfNodes(parts[1:], free, tenants, possible)
			tenants[i]--
		}
		free[i] = before
	}
}

// The oracle's cases are mostly decided by the first try. These are larger and
// plainer, with nodes that repeat and outdo one another, to reach the search's pruning.
func TestBacktrackingAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, free := coretest.NewLab(t), make([]vector, coretest.Pick(t, 3, 4, 5, 6))
		for i := range free {
			l.Put(coretest.Server(fmt.Sprint("node-", i), "'cpu': 10, 'memory': '10Gi'", coretest.Cards("H100", 6)))
			held := vector{coretest.Pick(t, 0, 0, 1, 3), coretest.Pick(t, 0, 0, 2, 6), coretest.Pick(t, 0, 0, 2, 6)}
			h := api.Hold{Instance: fmt.Sprint("node-", i), CPUMillis: int64(held[1]) * 1000, MemoryBytes: int64(held[2]) << 30}
			for card := range held[0] {
				h.Devices = append(h.Devices, api.DeviceHold{Class: api.GPU, Index: card, Fraction: api.WholeCard})
			}
			l.Record(h.Instance, l.Request(coretest.GPU("1")), []api.Hold{h})
			free[i] = vector{6 - held[0], 10 - held[1], 10 - held[2]}
		}
		parts, bundles := make([]vector, coretest.Pick(t, 5, 6, 7, 8)), []string{}
		for i := range parts {
			if parts[i] = (vector{coretest.Pick(t, 0, 1, 2, 2, 3, 4), coretest.Pick(t, 1, 2, 3, 5, 6), coretest.Pick(t, 1, 2, 3, 5, 6)}); i > 0 && coretest.Pick(t, false, false, true) {
				parts[i] = parts[i-1]
			}
			bundles = append(bundles, fmt.Sprintf("{'GPU/H100/count': %d, 'CPU': %d, 'Memory': %d}", parts[i][0], parts[i][1]*1000, parts[i][2]*1024))
		}
		possible, fewest, most := map[int]bool{}, 0, 0
		countsOfNodes(parts, free, make([]int, len(free)), possible)
		for count := range possible {
			if most = max(most, count); fewest == 0 || count < fewest {
				fewest = count
			}
		}
		for strategy, want := range map[string]int{"PACK": fewest, "SPREAD": most} {
			if holds, refusal := l.Try("gang", l.Request(coretest.Group(strategy, bundles...))); coretest.CountInstances(holds) != want {
				t.Fatalf("%s put %v on %v as %s, %+v; want %d nodes", strategy, parts, free, coretest.Layout(holds), refusal, want)
			}
		}
	})
}
