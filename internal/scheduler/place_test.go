package scheduler_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestSmallRequestsFillNodesInsteadOfScattering(t *testing.T) {
	l := identical(t, 1000, cards("H100", 8))
	var holds []api.Hold
	for range 2000 {
		holds = append(holds, l.reserve(portion("'gpu': 'H100:1', 'cpu': 4"))...)
	}
	if got := countInstances(holds); got != 250 {
		t.Errorf("2,000 cards are on %d nodes, want 250", got)
	}
}

func TestWholeNodeStaysFreeWhileAnotherHasRoom(t *testing.T) {
	for _, counts := range [][]int{{4, 2}, {3, 2, 1}, {3, 3, 1, 1}, {7, 1}} {
		l := identical(t, 2, cards("H100", 8))
		for _, count := range append(counts, 8) {
			l.reserve(gpu(fmt.Sprint("H100:", count)))
		}
	}
}

func TestFractionsShareCardsBeforeCuttingAnother(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 2)), server("b", cards("H100", 2)))
	for _, step := range []struct {
		count float64
		want  string
	}{{0.5, "a:0"}, {0.7, "a:1"}, {0.3, "a:1"}, {0.5, "a:0"}, {2, "b:0,1"}} {
		wantLayout(t, l.reserve(group("PACK", h100(step.count))), step.want)
	}
}

func TestWorkWithoutCardsKeepsOffTheCPUThatCardsNeed(t *testing.T) {
	l := newLab(t, server("a", "'cpu': 16", cards("H100", 2)), server("b", cards("T4", 1)), server("c"))
	wantLayout(t, l.reserve(portion("'cpu': 60")), "c")
	wantLayout(t, l.reserve(portion("'cpu': 8, 'gpu': 'H100:1'")), "a:0")
	wantLayout(t, l.reserve(portion("'cpu': 8")), "b")
}

func TestSmallPartitionsLeaveLargePositionsOpen(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 2, "'mig': true")))
	for _, step := range [][2]string{{"1g.10gb", "a:0@6"}, {"2g.20gb", "a:0@4"}, {"4g.40gb", "a:0@0"}, {"7g.80gb", "a:1@0"}} {
		wantLayout(t, l.reserve(portion(device("H100", step[0], 1))), step[1])
	}
}

func TestLatencyGoesToTheCardWithTheLeast(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 1)), server("b", cards("H100", 2)))
	for _, step := range [][2]string{{"30", "a:0"}, {"10", "b:0"}, {"20", "b:1"}, {"15", "b:0"}, {"1", "b:1"}} {
		wantLayout(t, l.reserve(group("PACK", "{'GPU/H100/latency': "+step[0]+"}")), step[1])
	}
}

func TestWholeCoresArePinnedAndOtherAmountsShareTheRest(t *testing.T) {
	l := newLab(t, "{'name': 'a', 'type': 'server', 'cores': '2,4-7'}")
	for _, step := range []struct {
		resources string
		want      []int
	}{{"'cpu': 2", []int{4, 5}}, {"'cpu': 1, 'cpu_limit': 2", nil}, {"'cpu': 0.5", nil}, {"'cpu': 1", []int{2}}} {
		if got := l.reserve(portion(step.resources))[0].Cores; !slices.Equal(got, step.want) {
			t.Errorf("%s got the cores %v, want %v", step.resources, got, step.want)
		}
	}
	l.refuses("", portion("'cpu': 1"), api.Busy, "0.5 cores would fit now")
}

func TestEqualNeighbouringBundlesLandTogether(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 2)), server("b", cards("H100", 2)))
	for _, strategy := range []string{"PACK", "SPREAD", "None"} {
		wantLayout(t, l.grant(strategy, group(strategy, h100(1), h100(1), h100(1), h100(1))), "a:0 a:1 b:0 b:1")
		l.release(strategy)
	}
}

func TestStrictSpreadMovesAPartToMakeWayForAnother(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 2)), server("b", "'cpu': 4", cards("H100", 8)))
	wantLayout(t, l.reserve(group("STRICT_SPREAD", h100(2), "{'GPU/H100/count': 1, 'CPU': 8000}")), "b:0,1 a:0")
}

func TestLastOfAGangGoesToANodeThatIsAlreadyInUse(t *testing.T) {
	l := identical(t, 200, cards("H100", 8))
	l.reserve(gpu("H100:6"))
	holds := l.reserve(group("PACK", slices.Repeat([]string{h100(2)}, 5)...))
	if got := l.Capacity(everything, noon).Types["server"].Held; got != 2 || countInstances(holds) != 2 {
		t.Errorf("%d nodes are in use after %s, want 2", got, layout(holds))
	}
}

func TestColocationTakesTheFullestRackThatServes(t *testing.T) {
	l := newLab(t, server("a", inRack("r1")), server("b", inRack("r1")), server("c", inRack("r1")),
		server("d", inRack("r2")), server("e", inRack("r2")), server("f"))
	pair := "{'colocate_by': 'rack', 'requests': [{'selector': {'quantity': 2}}]}"
	wantLayout(t, l.reserve(pair), "d e")
	wantLayout(t, l.reserve(pair), "a b")
	l.refuses("", pair, api.Busy, `1 without a value of "rack"`, `room for 1 such part under colocation by "rack" now`)
}

func TestSliceTakesEveryHostWhateverTheStrategy(t *testing.T) {
	chips := func(slice string) string { return cards("V5P", 4, "'partition': '2x2x2', 'slice': '"+slice+"'") }
	l := newLab(t, server("d", chips("p")), server("a", chips("p")), server("b", chips("q")))
	const request = "{'strategy': 'STRICT_PACK', 'requests': [{'resources': {'cpu': 8, 'device': {'name': 'V5P', 'partition': '2x2x2'}}}]}"
	holds := l.reserve(request)
	wantLayout(t, holds, "a:0,1,2,3 d:0,1,2,3")
	if len(holds[0].Cores) != 8 || len(holds[1].Cores) != 8 {
		t.Errorf("each host should have 8 cores: %+v", holds)
	}
	l.refuses("", request, api.Busy, "every host of it must be declared", "0 slices now")
	l.refuses("", portion("'device': {'name': 'V5P'}"), api.Infeasible, `serve the partition "2x2x2"`)
}

func TestLargestSliceIsPlaced(t *testing.T) {
	l := identical(t, 1536, cards("V5P", 4, "'partition': '16x16x24', 'slice': 'pod'"))
	if holds := l.reserve(portion("'device': {'name': 'V5P', 'partition': '16x16x24'}")); len(holds) != 1536 {
		t.Errorf("got %d hosts, want 1,536", len(holds))
	}
}

func TestLargestClaimsArePlacedUnderEveryStrategy(t *testing.T) {
	l := identical(t, api.MaxParts, cards("H100", 2))
	bundles := make([]string, api.MaxParts)
	for i := range bundles {
		bundles[i] = fmt.Sprintf("{'CPU': %d, 'GPU/H100/count': 1}", 1+i)
	}
	for strategy, want := range map[string]int{"PACK": 2500, "None": 2500, "SPREAD": 5000, "STRICT_SPREAD": 5000} {
		if holds, refusal := l.place("", l.order(group(strategy, bundles...))); countInstances(holds) != want {
			t.Errorf("%s: %d instances and %+v, want %d", strategy, countInstances(holds), refusal, want)
		}
	}
}

func TestHugeAmountsDoNotOverflow(t *testing.T) {
	l := identical(t, 3, "'memory': '7Ei', 'disk': '7Ei'")
	l.setQuota("{'memory': '7Ei'}")
	l.grant("first", portion("'memory': '6Ei'"))
	l.refuses("", portion("'memory': '6Ei'"), api.OverQuota)
	l.setQuota("{}")
	l.grant("second", "{'requests': [{'selector': {'quantity': 2}}]}")
	if got := l.Capacity(everything, noon).Types["server"].MemoryBytes; got.Total != math.MaxInt64 || got.Held != math.MaxInt64 || got.Free != 1<<60 {
		t.Errorf("got %+v", got)
	}
	l.release("second")
	l.setQuota("{'memory': '7Ei'}")
	l.reserve("{'requests': [{'selector': {'quantity': 2}, 'resources': {'memory': '512Pi', 'disk': '3.9Ei'}}]}")
}

func TestUndecidedSearchIsNotCalledBusyOrInfeasible(t *testing.T) {
	l, gang := oddCores(t)
	if _, _, finished := l.PlaceQuickly(l.order(gang)); finished {
		t.Error("PlaceQuickly finished")
	}
	l.refuses("", gang, api.SearchLimit, "ran out of steps")
}

// A large fleet is sampled from its indexes, which must not remember its history.
func TestAnswerDependsOnlyOnWhatIsHeldNow(t *testing.T) {
	dc := halfFull(t, 300)
	rebuilt := newLab(t)
	rebuilt.RemoveType("server")
	for _, c := range slices.Backward(dc.claims) {
		rebuilt.Grant(c)
	}
	for _, instance := range slices.Backward(dc.instances) {
		rebuilt.PutInstance(instance)
	}
	rebuilt.PutType(serverTypeOf(t))
	orders := dc.requests(200)
	for _, strategy := range []string{"PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD", "None"} {
		orders = append(orders, dc.order(group(strategy, dc.bundle(), dc.bundle(), h100(4), h100(5))))
	}
	for _, o := range orders {
		want, wantRefusal := dc.place("", o)
		got, refusal := rebuilt.Place(o)
		quick, quickRefusal, finished := dc.Clone().PlaceQuickly(o)
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(refusal, wantRefusal) {
			t.Fatalf("%s, %+v became %s, %+v", layout(want), wantRefusal, layout(got), refusal)
		}
		if (!finished && len(o.Demand.Parts) == 1) || (finished && (!reflect.DeepEqual(quick, want) || !reflect.DeepEqual(quickRefusal, wantRefusal))) {
			t.Fatalf("%s, %+v was %s, %+v, %t in a hurry", layout(want), wantRefusal, layout(quick), quickRefusal, finished)
		}
	}
}

func TestLoneMatchInALargeFleetIsFound(t *testing.T) {
	l := identical(t, 400, cards("H100", 1, "'streams': 1"))
	l.put(server("node-00200", cards("H100", 1)))
	wantLayout(t, l.reserve(group("PACK", "{'GPU/H100/stream': 2}")), "node-00200:0")
}
