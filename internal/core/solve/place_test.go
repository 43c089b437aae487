package solve_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestPartitionsOfOneRequestFillACardBeforeCuttingAnother(t *testing.T) {
	for profile, count := range map[string]int{"1g.10gb": 7, "2g.20gb": 3, "3g.40gb": 2} {
		l := coretest.NewLab(t, server("a", cards("H100", 2, "'mig': true")))
		l.Reserve(portion(device("H100", profile, count)))
		l.Reserve(portion(device("H100", "7g.80gb", 1)))
	}
}

func TestLatencyGoesToTheCardWithTheLeast(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 1), h100Server("b", 2))
	for _, step := range [][2]string{{"30", "a:0"}, {"10", "b:0"}, {"20", "b:1"}, {"15", "b:0"}, {"1", "b:1"}} {
		wantLayout(t, l.Reserve(group("PACK", "{'GPU/H100/latency': "+step[0]+"}")), step[1])
	}
}

func TestWholeCoresArePinnedAndOtherAmountsShareTheRest(t *testing.T) {
	l := coretest.NewLab(t, "{'name': 'a', 'type': 'server', 'cores': '2,4-7'}")
	for _, step := range []struct {
		resources string
		want      []int
	}{{"'cpu': 2", []int{4, 5}}, {"'cpu': 1, 'cpu_limit': 2", nil}, {"'cpu': 0.5", nil}, {"'cpu': 1", []int{2}}} {
		if got := l.Reserve(portion(step.resources))[0].Cores; !slices.Equal(got, step.want) {
			t.Errorf("%s got the cores %v, want %v", step.resources, got, step.want)
		}
	}
	l.Refuses("", portion("'cpu': 1"), api.Busy, "0.5 cores would fit now")
}

func TestEqualNeighbouringBundlesLandTogether(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 2), h100Server("b", 2))
	for _, strategy := range []string{"PACK", "SPREAD", "None"} {
		wantLayout(t, l.Hold(strategy, h100s(strategy, 1, 1, 1, 1)), "a:0 a:1 b:0 b:1")
		l.Drop(strategy)
	}
}

func TestStrictSpreadMovesAPartToMakeWayForAnother(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 2), server("b", "'cpu': 4", cards("H100", 8)))
	wantLayout(t, l.Reserve(group("STRICT_SPREAD", h100(2), "{'GPU/H100/count': 1, 'CPU': 8000}")), "b:0,1 a:0")
}

func TestLastOfAGangGoesToANodeThatIsAlreadyInUse(t *testing.T) {
	l := coretest.Identical(t, 200, cards("H100", 8))
	l.Reserve(gpu("H100:6"))
	holds := l.Reserve(group("PACK", slices.Repeat([]string{h100(2)}, 5)...))
	got := fleetview.Capacity(l.Ledger, coretest.Everything, noon).Types["server"].Held
	if got != 2 || coretest.CountInstances(holds) != 2 {
		t.Errorf("%d nodes are in use after %s, want 2", got, layout(holds))
	}
}

func TestColocationTakesTheFullestRackThatServes(t *testing.T) {
	l := coretest.NewLab(t, server("a", inRack("r1")), server("b", inRack("r1")), server("c", inRack("r1")),
		server("d", inRack("r2")), server("e", inRack("r2")), server("f"))
	pair := "{'colocate_by': 'rack', 'requests': [{'selector': {'quantity': 2}}]}"
	wantLayout(t, l.Reserve(pair), "d e")
	wantLayout(t, l.Reserve(pair), "a b")
	l.Refuses("", pair, api.Busy, `1 without a value of "rack"`, `room for 1 such part under colocation by "rack" now`)
}

func TestSliceTakesEveryHostWhateverTheStrategy(t *testing.T) {
	chips := func(slice string) string {
		return cards("V5P", 4, "'partition': '2x2x2', 'slice': '"+slice+"'")
	}
	l := coretest.NewLab(t, server("d", chips("p")), server("a", chips("p")), server("b", chips("q")))
	const resources = "'resources': {'cpu': 8, 'device': {'name': 'V5P', 'partition': '2x2x2'}}"
	const request = "{'strategy': 'STRICT_PACK', 'requests': [{" + resources + "}]}"
	holds := l.Reserve(request)
	wantLayout(t, holds, "a:0,1,2,3 d:0,1,2,3")
	if len(holds[0].Cores) != 8 || len(holds[1].Cores) != 8 {
		t.Errorf("each host should have 8 cores: %+v", holds)
	}
	l.Refuses("", request, api.Busy, "every host of it must be declared", "0 slices now")
	l.Refuses("", portion("'device': {'name': 'V5P'}"), api.Infeasible, `serve the partition "2x2x2"`)
}

func TestLargestSliceIsPlaced(t *testing.T) {
	l := coretest.Identical(t, 1536, cards("V5P", 4, "'partition': '16x16x24', 'slice': 'pod'"))
	if holds := l.Reserve(portion("'device': {'name': 'V5P', 'partition': '16x16x24'}")); len(holds) != 1536 {
		t.Errorf("got %d hosts, want 1,536", len(holds))
	}
}

func TestLargestClaimsArePlacedUnderEveryStrategy(t *testing.T) {
	l := coretest.Identical(t, api.MaxParts, cards("H100", 2))
	bundles := make([]string, api.MaxParts)
	for i := range bundles {
		bundles[i] = fmt.Sprintf("{'CPU': %d, 'GPU/H100/count': 1}", 1+i)
	}
	for strategy, want := range map[string]int{"PACK": 2500, "None": 2500, "SPREAD": 5000, "STRICT_SPREAD": 5000} {
		if holds, refusal := l.Try("", l.Request(group(strategy, bundles...))); coretest.CountInstances(holds) != want {
			t.Errorf("%s: %d instances and %+v, want %d", strategy, coretest.CountInstances(holds), refusal, want)
		}
	}
}

func TestUndecidedSearchIsNotCalledBusyOrInfeasible(t *testing.T) {
	l, gang := coretest.OddCores(t)
	if !l.At(noon).Place(l.Request(gang), 0, queue.Quick).Unfinished {
		t.Error("a quick decision finished")
	}
	l.Refuses("", gang, api.SearchLimit, "ran out of steps")
}
