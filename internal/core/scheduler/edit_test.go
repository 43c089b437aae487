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
	l := coretest.NewLab(t, h100Server("a", 8), h100Server("b", 8))
	l.Hold("early", portion("'gpu': 'H100:4', 'cpu': 8"))
	l.Hold("train", portion("'gpu': 'H100:2', 'cpu': 2"))
	l.Drop("early")
	holds := l.Hold("train", portion("'gpu': 'H100:3', 'cpu': 3"))
	wantLayout(t, holds, "a:0,4,5")
	if !slices.Equal(holds[0].Cores, []int{0, 8, 9}) {
		t.Errorf("got the cores %v", holds[0].Cores)
	}
}

func TestGrownPartMovesWhenItsInstanceIsFull(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 2), h100Server("b", 8))
	wantLayout(t, l.Hold("train", gpu("H100:2")), "a:0,1")
	wantLayout(t, l.Hold("train", gpu("H100:4")), "b:0,1,2,3")
}

func TestShrunkPartKeepsASubsetEvenOfDrainedHardware(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 4), h100Server("b", 8))
	l.Hold("early", gpu("H100:1"))
	wantLayout(t, l.Hold("train", gpu("H100:3")), "a:1,2,3")
	l.Drop("early")
	l.Put(server("a", "'drain': true", cards("H100", 4)))
	wantLayout(t, l.Hold("train", gpu("H100:2")), "a:1,2")
	wantLayout(t, l.Hold("train", gpu("H100:3")), "b:0,1,2")
}

func TestUnchangedPartsStayThoughTheirInstanceNoLongerMatches(t *testing.T) {
	l := coretest.NewLab(t, server("a", inRack("r1")), server("b", inRack("r1")))
	inR1 := func(quantity string) string {
		return "{'requests': [{'selector': {'quantity': " + quantity + ", " + inRack("r1") + "}}]}"
	}
	wantLayout(t, l.Hold("lab", inR1("1")), "a")
	l.Put(server("a", inRack("r2"), "'drain': true"))
	wantLayout(t, l.Hold("lab", inR1("2")), "a b")
	wantLayout(t, l.Hold("lab", inR1("1")), "a")
}

func TestReorderedAndRemovedBundlesKeepTheirHardware(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8))
	wantLayout(t, l.Hold("gang", h100s("PACK", 1, 2, 3)), "a:5 a:3,4 a:0,1,2")
	wantLayout(t, l.Hold("gang", h100s("PACK", 3, 1)), "a:0,1,2 a:5")
}

func TestUpdateThatWouldMoveUnchangedPartsSaysToReplace(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 2), h100Server("b", 8))
	l.Hold("gang", h100s("STRICT_PACK", 2))
	refusal := l.Refuses("gang", h100s("STRICT_PACK", 2, 2), api.Busy, "an update never moves those")
	coretest.WantSame(t, coretest.HintIDs(refusal.Hints), []api.HintID{api.HintReplaceClaim})
}

func TestNewStrategyMovesFewPartsOfALargeClaim(t *testing.T) {
	l := coretest.Identical(t, 40, cards("H100", 2))
	bundles := slices.Repeat([]string{h100(1)}, 30)
	before := strings.Fields(layout(l.Hold("gang", group("PACK", bundles...))))
	after := strings.Fields(layout(l.Hold("gang", group("STRICT_SPREAD", bundles...))))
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
	l := coretest.NewLab(t, h100Server("a", 8))
	l.Limit("{'devices': {'H100': 4}}")
	l.Hold("outer", group("PACK", "{'CPU': 4000, 'GPU/H100/count': 3}", "{'CPU': 2500, 'GPU/H100/count': 1}"))
	wantLayout(t, l.Hold("one", inside("{'bundle_index': 1, 'resources': {'gpu': 1}}")), "a:3")
	wantLayout(t, l.Hold("two", inside("{'resources': {'gpu': 2, 'cpu': 4}}")), "a:0,1")
	if held := fleetview.Capacity(l.Ledger, coretest.Everything, noon).Models["H100"].Held; held != 4 {
		t.Errorf("%v cards are held, want 4", held)
	}
	l.Refuses("", inside("{'resources': {'gpu': 2}}"), api.Busy,
		`Bundle 0, on "a", has 1 GPU card free; the rest is held by reservation "two"`)
	refusal := l.Refuses("", inside("{'bundle_index': 1, 'resources': {'cpu': 2}}"), api.Infeasible, "multiple of 1000")
	coretest.WantSame(t, coretest.HintIDs(refusal.Hints), []api.HintID{api.HintShareCores})
	l.Refuses("", inside("{'bundle_index': 2, 'resources': {'gpu': 1}}"), api.Infeasible,
		"has 2 bundles, numbered from 0")
	l.Refuses("", inside("{'resources': {'disk': '1Gi'}}"), api.Infeasible, "Bundles hold no disk")
	l.Refuses("", inside("{'resources': {"+device("H100", "1g.10gb", 1)+"}}"), api.Infeasible, "cannot be carved")
	wantError(t, l.CheckRelease("outer", noon), api.InUse, `reservation "one" and reservation "two"`)
	l.Drop("one")
	l.Drop("two")
	if err := l.CheckRelease("outer", noon); err != nil {
		t.Error(err)
	}
}

func TestGroupUpdateKeepsWhatIsInsideOnItsHardware(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 4), h100Server("b", 8))
	l.Hold("outer", group("PACK", "{'CPU': 4000, 'GPU/H100/count': 3}"))
	l.Hold("early", inside("{'resources': {'gpu': 2, 'cpu': 3}}"))
	l.Hold("job", inside("{'resources': {'gpu': 1, 'cpu': 1}}"))
	l.Drop("early")
	holds := l.Hold("outer", group("PACK", "{'CPU': 1000, 'GPU/H100/count': 1}", h100(1)))
	wantLayout(t, holds[:1], "a:2")
	if !slices.Equal(holds[0].Cores, []int{3}) {
		t.Errorf("kept the cores %v", holds[0].Cores)
	}
	for _, bundle := range []string{
		"{'CPU': 1000}",
		"{'CPU': 1500, 'GPU/H100/count': 1}",
		"{'CPU': 1000, 'GPU/H100/count': 8}",
	} {
		l.Refuses("outer", group("PACK", bundle), api.InUse, `reservation "job"`)
	}
	l.Hold("last", inside("{'bundle_index': 1, 'resources': {'gpu': 1}}"))
	l.Refuses("outer", group("PACK", "{'CPU': 1000, 'GPU/H100/count': 1}"), api.InUse, `reservation "last"`)
	spread := group("STRICT_SPREAD", "{'CPU': 1000, 'GPU/H100/count': 1}", h100(1))
	l.Refuses("outer", spread, api.InUse, `reservation "job"`)
}

func TestBundleThatCanGrowOnlyOnAnotherModelIsBusyWhileThatIsHeld(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 2), server("b", cards("T4", 2)))
	l.Hold("outer", group("PACK", "{'GPU/.+/count': 1}"))
	l.Hold("job", inside("{'resources': {'gpu': 1}}"))
	l.Hold("other", gpu("T4:1"))
	l.Limit("{'devices': {'H100': 1, 'T4': 3}}")
	l.Refuses("outer", group("PACK", "{'GPU/.+/count': 2}"), api.Busy, "beyond the project's quota")
}
