package packing_test

import (
	"fmt"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestSmallRequestsFillNodesInsteadOfScattering(t *testing.T) {
	l := coretest.Identical(t, 1000, cards("H100", 8))
	var holds []api.Hold
	for range 2000 {
		holds = append(holds, l.Reserve(portion("'gpu': 'H100:1', 'cpu': 4"))...)
	}
	if got := coretest.CountInstances(holds); got != 250 {
		t.Errorf("2,000 cards are on %d nodes, want 250", got)
	}
}

func TestWholeNodeStaysFreeWhileAnotherHasRoom(t *testing.T) {
	for _, counts := range [][]int{{4, 2}, {3, 2, 1}, {3, 3, 1, 1}, {7, 1}} {
		l := coretest.Identical(t, 2, cards("H100", 8))
		for _, count := range append(counts, 8) {
			l.Reserve(gpu(fmt.Sprint("H100:", count)))
		}
	}
}

func TestFractionsShareCardsBeforeCuttingAnother(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 2), h100Server("b", 2))
	for _, step := range []struct {
		count float64
		want  string
	}{{0.5, "a:0"}, {0.7, "a:1"}, {0.3, "a:1"}, {0.5, "a:0"}, {2, "b:0,1"}} {
		wantLayout(t, l.Reserve(group("PACK", h100(step.count))), step.want)
	}
}

func TestWorkWithoutCardsKeepsOffTheCPUThatCardsNeed(t *testing.T) {
	l := coretest.NewLab(t, server("a", "'cpu': 16", cards("H100", 2)), server("b", cards("T4", 1)), server("c"))
	wantLayout(t, l.Reserve(portion("'cpu': 60")), "c")
	wantLayout(t, l.Reserve(portion("'cpu': 8, 'gpu': 'H100:1'")), "a:0")
	wantLayout(t, l.Reserve(portion("'cpu': 8")), "b")
}

func TestSmallPartitionsLeaveLargePositionsOpen(t *testing.T) {
	l := coretest.NewLab(t, server("a", cards("H100", 2, "'mig': true")))
	steps := [][2]string{{"1g.10gb", "a:0@6"}, {"2g.20gb", "a:0@4"}, {"4g.40gb", "a:0@0"}, {"7g.80gb", "a:1@0"}}
	for _, step := range steps {
		wantLayout(t, l.Reserve(portion(device("H100", step[0], 1))), step[1])
	}
}
