package packing_test

import (
	"fmt"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestSmallRequestsFillNodesInsteadOfScattering(t *testing.T) {
	l := coretest.Identical(t, 1000, coretest.Cards("H100", 8))
	var holds []api.Hold
	for range 2000 {
		holds = append(holds, l.Reserve(coretest.Portion("'gpu': 'H100:1', 'cpu': 4"))...)
	}
	if got := coretest.CountInstances(holds); got != 250 {
		t.Errorf("2,000 cards are on %d nodes, want 250", got)
	}
}

func TestWholeNodeStaysFreeWhileAnotherHasRoom(t *testing.T) {
	for _, counts := range [][]int{{4, 2}, {3, 2, 1}, {3, 3, 1, 1}, {7, 1}} {
		l := coretest.Identical(t, 2, coretest.Cards("H100", 8))
		for _, count := range append(counts, 8) {
			l.Reserve(coretest.GPU(fmt.Sprint("H100:", count)))
		}
	}
}

func TestFractionsShareCardsBeforeCuttingAnother(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2)), coretest.Server("b", coretest.Cards("H100", 2)))
	for _, step := range []struct {
		count float64
		want  string
	}{{0.5, "a:0"}, {0.7, "a:1"}, {0.3, "a:1"}, {0.5, "a:0"}, {2, "b:0,1"}} {
		coretest.WantLayout(t, l.Reserve(coretest.Group("PACK", coretest.H100(step.count))), step.want)
	}
}

func TestWorkWithoutCardsKeepsOffTheCPUThatCardsNeed(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", "'cpu': 16", coretest.Cards("H100", 2)), coretest.Server("b", coretest.Cards("T4", 1)), coretest.Server("c"))
	coretest.WantLayout(t, l.Reserve(coretest.Portion("'cpu': 60")), "c")
	coretest.WantLayout(t, l.Reserve(coretest.Portion("'cpu': 8, 'gpu': 'H100:1'")), "a:0")
	coretest.WantLayout(t, l.Reserve(coretest.Portion("'cpu': 8")), "b")
}

func TestSmallPartitionsLeaveLargePositionsOpen(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2, "'mig': true")))
	for _, step := range [][2]string{{"1g.10gb", "a:0@6"}, {"2g.20gb", "a:0@4"}, {"4g.40gb", "a:0@0"}, {"7g.80gb", "a:1@0"}} {
		coretest.WantLayout(t, l.Reserve(coretest.Portion(coretest.Device("H100", step[0], 1))), step[1])
	}
}
