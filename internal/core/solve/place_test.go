package solve_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestPartitionsOfOneRequestFillACardBeforeCuttingAnother(t *testing.T) {
	for profile, count := range map[string]int{"1g.10gb": 7, "2g.20gb": 3, "3g.40gb": 2} {
		l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2, "'mig': true")))
		l.Reserve(coretest.Portion(coretest.Device("H100", profile, count)))
		l.Reserve(coretest.Portion(coretest.Device("H100", "7g.80gb", 1)))
	}
}

func TestLatencyGoesToTheCardWithTheLeast(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 1)), coretest.Server("b", coretest.Cards("H100", 2)))
	for _, step := range [][2]string{{"30", "a:0"}, {"10", "b:0"}, {"20", "b:1"}, {"15", "b:0"}, {"1", "b:1"}} {
		coretest.WantLayout(t, l.Reserve(coretest.Group("PACK", "{'GPU/H100/latency': "+step[0]+"}")), step[1])
	}
}

func TestWholeCoresArePinnedAndOtherAmountsShareTheRest(t *testing.T) {
	l := coretest.NewLab(t, "{'name': 'a', 'type': 'server', 'cores': '2,4-7'}")
	for _, step := range []struct {
		resources string
		want      []int
	}{{"'cpu': 2", []int{4, 5}}, {"'cpu': 1, 'cpu_limit': 2", nil}, {"'cpu': 0.5", nil}, {"'cpu': 1", []int{2}}} {
		if got := l.Reserve(coretest.Portion(step.resources))[0].Cores; !slices.Equal(got, step.want) {
			t.Errorf("%s got the cores %v, want %v", step.resources, got, step.want)
		}
	}
	l.Refuses("", coretest.Portion("'cpu': 1"), api.Busy, "0.5 cores would fit now")
}

func TestEqualNeighbouringBundlesLandTogether(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2)), coretest.Server("b", coretest.Cards("H100", 2)))
	for _, strategy := range []string{"PACK", "SPREAD", "None"} {
		coretest.WantLayout(t, l.Hold(strategy, coretest.Group(strategy, coretest.H100(1), coretest.H100(1), coretest.H100(1), coretest.H100(1))), "a:0 a:1 b:0 b:1")
		l.Drop(strategy)
	}
}

func TestStrictSpreadMovesAPartToMakeWayForAnother(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2)), coretest.Server("b", "'cpu': 4", coretest.Cards("H100", 8)))
	coretest.WantLayout(t, l.Reserve(coretest.Group("STRICT_SPREAD", coretest.H100(2), "{'GPU/H100/count': 1, 'CPU': 8000}")), "b:0,1 a:0")
}

func TestLastOfAGangGoesToANodeThatIsAlreadyInUse(t *testing.T) {
	l := coretest.Identical(t, 200, coretest.Cards("H100", 8))
	l.Reserve(coretest.GPU("H100:6"))
	holds := l.Reserve(coretest.Group("PACK", slices.Repeat([]string{coretest.H100(2)}, 5)...))
	if got := fleetview.Capacity(l.Ledger, coretest.Everything, coretest.Noon).Types["server"].Held; got != 2 || coretest.CountInstances(holds) != 2 {
		t.Errorf("%d nodes are in use after %s, want 2", got, coretest.Layout(holds))
	}
}

func TestColocationTakesTheFullestRackThatServes(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.InRack("r1")), coretest.Server("b", coretest.InRack("r1")), coretest.Server("c", coretest.InRack("r1")),
		coretest.Server("d", coretest.InRack("r2")), coretest.Server("e", coretest.InRack("r2")), coretest.Server("f"))
	pair := "{'colocate_by': 'rack', 'requests': [{'selector': {'quantity': 2}}]}"
	coretest.WantLayout(t, l.Reserve(pair), "d e")
	coretest.WantLayout(t, l.Reserve(pair), "a b")
	l.Refuses("", pair, api.Busy, `1 without a value of "rack"`, `room for 1 such part under colocation by "rack" now`)
}

func TestSliceTakesEveryHostWhateverTheStrategy(t *testing.T) {
	chips := func(slice string) string {
		return coretest.Cards("V5P", 4, "'partition': '2x2x2', 'slice': '"+slice+"'")
	}
	l := coretest.NewLab(t, coretest.Server("d", chips("p")), coretest.Server("a", chips("p")), coretest.Server("b", chips("q")))
	const request = "{'strategy': 'STRICT_PACK', 'requests': [{'resources': {'cpu': 8, 'device': {'name': 'V5P', 'partition': '2x2x2'}}}]}"
	holds := l.Reserve(request)
	coretest.WantLayout(t, holds, "a:0,1,2,3 d:0,1,2,3")
	if len(holds[0].Cores) != 8 || len(holds[1].Cores) != 8 {
		t.Errorf("each host should have 8 cores: %+v", holds)
	}
	l.Refuses("", request, api.Busy, "every host of it must be declared", "0 slices now")
	l.Refuses("", coretest.Portion("'device': {'name': 'V5P'}"), api.Infeasible, `serve the partition "2x2x2"`)
}

func TestLargestSliceIsPlaced(t *testing.T) {
	l := coretest.Identical(t, 1536, coretest.Cards("V5P", 4, "'partition': '16x16x24', 'slice': 'pod'"))
	if holds := l.Reserve(coretest.Portion("'device': {'name': 'V5P', 'partition': '16x16x24'}")); len(holds) != 1536 {
		t.Errorf("got %d hosts, want 1,536", len(holds))
	}
}

func TestLargestClaimsArePlacedUnderEveryStrategy(t *testing.T) {
	l := coretest.Identical(t, api.MaxParts, coretest.Cards("H100", 2))
	bundles := make([]string, api.MaxParts)
	for i := range bundles {
		bundles[i] = fmt.Sprintf("{'CPU': %d, 'GPU/H100/count': 1}", 1+i)
	}
	for strategy, want := range map[string]int{"PACK": 2500, "None": 2500, "SPREAD": 5000, "STRICT_SPREAD": 5000} {
		if holds, refusal := l.Try("", l.Request(coretest.Group(strategy, bundles...))); coretest.CountInstances(holds) != want {
			t.Errorf("%s: %d instances and %+v, want %d", strategy, coretest.CountInstances(holds), refusal, want)
		}
	}
}

func TestUndecidedSearchIsNotCalledBusyOrInfeasible(t *testing.T) {
	l, gang := coretest.OddCores(t)
	if !l.At(coretest.Noon).Place(l.Request(gang), 0, queue.Quick).Unfinished {
		t.Error("a quick decision finished")
	}
	l.Refuses("", gang, api.SearchLimit, "ran out of steps")
}
