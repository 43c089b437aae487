package scheduler_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestGrownPartKeepsItsCardsAndCores(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 8)), coretest.Server("b", coretest.Cards("H100", 8)))
	l.Hold("early", coretest.Portion("'gpu': 'H100:4', 'cpu': 8"))
	l.Hold("train", coretest.Portion("'gpu': 'H100:2', 'cpu': 2"))
	l.Drop("early")
	holds := l.Hold("train", coretest.Portion("'gpu': 'H100:3', 'cpu': 3"))
	if coretest.WantLayout(t, holds, "a:0,4,5"); !slices.Equal(holds[0].Cores, []int{0, 8, 9}) {
		t.Errorf("got the cores %v", holds[0].Cores)
	}
}

func TestGrownPartMovesWhenItsInstanceIsFull(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2)), coretest.Server("b", coretest.Cards("H100", 8)))
	coretest.WantLayout(t, l.Hold("train", coretest.GPU("H100:2")), "a:0,1")
	coretest.WantLayout(t, l.Hold("train", coretest.GPU("H100:4")), "b:0,1,2,3")
}

func TestShrunkPartKeepsASubsetEvenOfDrainedHardware(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 4)), coretest.Server("b", coretest.Cards("H100", 8)))
	l.Hold("early", coretest.GPU("H100:1"))
	coretest.WantLayout(t, l.Hold("train", coretest.GPU("H100:3")), "a:1,2,3")
	l.Drop("early")
	l.Put(coretest.Server("a", "'drain': true", coretest.Cards("H100", 4)))
	coretest.WantLayout(t, l.Hold("train", coretest.GPU("H100:2")), "a:1,2")
	coretest.WantLayout(t, l.Hold("train", coretest.GPU("H100:3")), "b:0,1,2")
}

func TestUnchangedPartsStayThoughTheirInstanceNoLongerMatches(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.InRack("r1")), coretest.Server("b", coretest.InRack("r1")))
	whole := func(quantity string) string {
		return "{'requests': [{'selector': {'quantity': " + quantity + ", " + coretest.InRack("r1") + "}}]}"
	}
	coretest.WantLayout(t, l.Hold("lab", whole("1")), "a")
	l.Put(coretest.Server("a", coretest.InRack("r2"), "'drain': true"))
	coretest.WantLayout(t, l.Hold("lab", whole("2")), "a b")
	coretest.WantLayout(t, l.Hold("lab", whole("1")), "a")
}

func TestReorderedAndRemovedBundlesKeepTheirHardware(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 8)))
	coretest.WantLayout(t, l.Hold("gang", coretest.Group("PACK", coretest.H100(1), coretest.H100(2), coretest.H100(3))), "a:5 a:3,4 a:0,1,2")
	coretest.WantLayout(t, l.Hold("gang", coretest.Group("PACK", coretest.H100(3), coretest.H100(1))), "a:0,1,2 a:5")
}

func TestUpdateThatWouldMoveUnchangedPartsSaysToReplace(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2)), coretest.Server("b", coretest.Cards("H100", 8)))
	l.Hold("gang", coretest.Group("STRICT_PACK", coretest.H100(2)))
	refusal := l.Refuses("gang", coretest.H100s("STRICT_PACK", 2, 2), api.Busy, "an update never moves those")
	coretest.WantSame(t, coretest.HintIDs(refusal), []api.HintID{api.HintReplaceClaim})
}

func TestNewStrategyMovesFewPartsOfALargeClaim(t *testing.T) {
	l := coretest.Identical(t, 40, coretest.Cards("H100", 2))
	bundles := slices.Repeat([]string{coretest.H100(1)}, 30)
	before := strings.Fields(coretest.Layout(l.Hold("gang", coretest.Group("PACK", bundles...))))
	after := strings.Fields(coretest.Layout(l.Hold("gang", coretest.Group("STRICT_SPREAD", bundles...))))
	moved := 0
	for i := range before {
		if before[i] != after[i] {
			moved++
		}
	}
	if moved != 15 {
		t.Errorf("%d parts moved, want one of each pair: %v", moved, after)
	}
}

func inside(requests string) string {
	return "{'resource_group': 'outer', 'requests': [" + requests + "]}"
}

func TestReservationIsCarvedFromItsGroupAndCountsOnce(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 8)))
	l.Limit("{'devices': {'H100': 4}}")
	l.Hold("outer", coretest.Group("PACK", "{'CPU': 4000, 'GPU/H100/count': 3}", "{'CPU': 2500, 'GPU/H100/count': 1}"))
	coretest.WantLayout(t, l.Hold("one", inside("{'bundle_index': 1, 'resources': {'gpu': 1}}")), "a:3")
	coretest.WantLayout(t, l.Hold("two", inside("{'resources': {'gpu': 2, 'cpu': 4}}")), "a:0,1")
	if held := fleetview.Capacity(l.Ledger, coretest.Everything, coretest.Noon).Models["H100"].Held; held != 4 {
		t.Errorf("%v cards are held, want 4", held)
	}
	l.Refuses("", inside("{'resources': {'gpu': 2}}"), api.Busy, `Bundle 0, on "a", has 1 GPU card free; the rest is held by reservation "two"`)
	refusal := l.Refuses("", inside("{'bundle_index': 1, 'resources': {'cpu': 2}}"), api.Infeasible, "multiple of 1000")
	coretest.WantSame(t, coretest.HintIDs(refusal), []api.HintID{api.HintShareCores})
	l.Refuses("", inside("{'bundle_index': 2, 'resources': {'gpu': 1}}"), api.Infeasible, "has 2 bundles, numbered from 0")
	l.Refuses("", inside("{'resources': {'disk': '1Gi'}}"), api.Infeasible, "Bundles hold no disk")
	l.Refuses("", inside("{'resources': {"+coretest.Device("H100", "1g.10gb", 1)+"}}"), api.Infeasible, "cannot be carved")
	coretest.WantError(t, l.CheckRelease("outer"), api.InUse, `reservation "one" and reservation "two"`)
	l.Drop("one")
	l.Drop("two")
	if err := l.CheckRelease("outer"); err != nil {
		t.Error(err)
	}
}

func TestGroupUpdateKeepsWhatIsInsideOnItsHardware(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 4)), coretest.Server("b", coretest.Cards("H100", 8)))
	l.Hold("outer", coretest.Group("PACK", "{'CPU': 4000, 'GPU/H100/count': 3}"))
	l.Hold("early", inside("{'resources': {'gpu': 2, 'cpu': 3}}"))
	l.Hold("job", inside("{'resources': {'gpu': 1, 'cpu': 1}}"))
	l.Drop("early")
	holds := l.Hold("outer", coretest.Group("PACK", "{'CPU': 1000, 'GPU/H100/count': 1}", coretest.H100(1)))
	if coretest.WantLayout(t, holds[:1], "a:2"); !slices.Equal(holds[0].Cores, []int{3}) {
		t.Errorf("kept the cores %v", holds[0].Cores)
	}
	for _, bundle := range []string{"{'CPU': 1000}", "{'CPU': 1500, 'GPU/H100/count': 1}", "{'CPU': 1000, 'GPU/H100/count': 8}"} {
		l.Refuses("outer", coretest.Group("PACK", bundle), api.InUse, `reservation "job"`)
	}
	l.Hold("last", inside("{'bundle_index': 1, 'resources': {'gpu': 1}}"))
	l.Refuses("outer", coretest.Group("PACK", "{'CPU': 1000, 'GPU/H100/count': 1}"), api.InUse, `reservation "last"`)
	l.Refuses("outer", coretest.Group("STRICT_SPREAD", "{'CPU': 1000, 'GPU/H100/count': 1}", coretest.H100(1)), api.InUse, `reservation "job"`)
}

func TestBundleThatCanGrowOnlyOnAnotherModelIsBusyWhileThatIsHeld(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2)), coretest.Server("b", coretest.Cards("T4", 2)))
	l.Hold("outer", coretest.Group("PACK", "{'GPU/.+/count': 1}"))
	l.Hold("job", inside("{'resources': {'gpu': 1}}"))
	l.Hold("other", coretest.GPU("T4:1"))
	l.Limit("{'devices': {'H100': 1, 'T4': 3}}")
	l.Refuses("outer", coretest.Group("PACK", "{'GPU/.+/count': 2}"), api.Busy, "beyond the project's quota")
}
