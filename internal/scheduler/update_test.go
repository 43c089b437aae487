package scheduler_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestGrownPartKeepsItsCardsAndCores(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 8)), server("b", cards("H100", 8)))
	l.grant("early", portion("'gpu': 'H100:4', 'cpu': 8"))
	l.grant("train", portion("'gpu': 'H100:2', 'cpu': 2"))
	l.release("early")
	holds := l.grant("train", portion("'gpu': 'H100:3', 'cpu': 3"))
	if wantLayout(t, holds, "a:0,4,5"); !slices.Equal(holds[0].Cores, []int{0, 8, 9}) {
		t.Errorf("got the cores %v", holds[0].Cores)
	}
}

func TestGrownPartMovesWhenItsInstanceIsFull(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 2)), server("b", cards("H100", 8)))
	wantLayout(t, l.grant("train", gpu("H100:2")), "a:0,1")
	wantLayout(t, l.grant("train", gpu("H100:4")), "b:0,1,2,3")
}

func TestShrunkPartKeepsASubsetEvenOfDrainedHardware(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 4)), server("b", cards("H100", 8)))
	l.grant("early", gpu("H100:1"))
	wantLayout(t, l.grant("train", gpu("H100:3")), "a:1,2,3")
	l.release("early")
	l.put(server("a", "'drain': true", cards("H100", 4)))
	wantLayout(t, l.grant("train", gpu("H100:2")), "a:1,2")
	wantLayout(t, l.grant("train", gpu("H100:3")), "b:0,1,2")
}

func TestUnchangedPartsStayThoughTheirInstanceNoLongerMatches(t *testing.T) {
	l := newLab(t, server("a", inRack("r1")), server("b", inRack("r1")))
	whole := func(quantity string) string {
		return "{'requests': [{'selector': {'quantity': " + quantity + ", " + inRack("r1") + "}}]}"
	}
	wantLayout(t, l.grant("lab", whole("1")), "a")
	l.put(server("a", inRack("r2"), "'drain': true"))
	wantLayout(t, l.grant("lab", whole("2")), "a b")
	wantLayout(t, l.grant("lab", whole("1")), "a")
}

func TestReorderedAndRemovedBundlesKeepTheirHardware(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 8)))
	wantLayout(t, l.grant("gang", group("PACK", h100(1), h100(2), h100(3))), "a:5 a:3,4 a:0,1,2")
	wantLayout(t, l.grant("gang", group("PACK", h100(3), h100(1))), "a:0,1,2 a:5")
}

func TestUpdateThatWouldMoveUnchangedPartsSaysToReplace(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 2)), server("b", cards("H100", 8)))
	l.grant("gang", group("STRICT_PACK", h100(2)))
	l.refuses("gang", group("STRICT_PACK", h100(2), h100(2)), api.Busy, "Replacing the claim would fit")
}

func TestNewStrategyMovesFewPartsOfALargeClaim(t *testing.T) {
	l := identical(t, 40, cards("H100", 2))
	bundles := slices.Repeat([]string{h100(1)}, 30)
	before := strings.Fields(layout(l.grant("gang", group("PACK", bundles...))))
	after := strings.Fields(layout(l.grant("gang", group("STRICT_SPREAD", bundles...))))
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
	l := newLab(t, server("a", cards("H100", 8)))
	l.setQuota("{'devices': {'H100': 4}}")
	l.grant("outer", group("PACK", "{'CPU': 4000, 'GPU/H100/count': 3}", "{'CPU': 2500, 'GPU/H100/count': 1}"))
	wantLayout(t, l.grant("one", inside("{'bundle_index': 1, 'resources': {'gpu': 1}}")), "a:3")
	wantLayout(t, l.grant("two", inside("{'resources': {'gpu': 2, 'cpu': 4}}")), "a:0,1")
	if held := l.Capacity(everything, noon).Models["H100"].Held; held != 4 {
		t.Errorf("%v cards are held, want 4", held)
	}
	l.refuses("", inside("{'resources': {'gpu': 2}}"), api.Busy, `Bundle 0, on "a", has 1 GPU card free; the rest is held by reservation "two"`)
	l.refuses("", inside("{'bundle_index': 1, 'resources': {'cpu': 2}}"), api.Infeasible, "multiple of 1000", "cpu_limit")
	l.refuses("", inside("{'bundle_index': 2, 'resources': {'gpu': 1}}"), api.Infeasible, "has 2 bundles, numbered from 0")
	l.refuses("", inside("{'resources': {'disk': '1Gi'}}"), api.Infeasible, "Bundles hold no disk")
	l.refuses("", inside("{'resources': {"+device("H100", "1g.10gb", 1)+"}}"), api.Infeasible, "cannot be carved")
	wantError(t, l.CheckRelease("outer"), api.InUse, `reservation "one" and reservation "two"`)
	l.release("one")
	l.release("two")
	if err := l.CheckRelease("outer"); err != nil {
		t.Error(err)
	}
}

func TestGroupUpdateKeepsWhatIsInsideOnItsHardware(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 4)), server("b", cards("H100", 8)))
	l.grant("outer", group("PACK", "{'CPU': 4000, 'GPU/H100/count': 3}"))
	l.grant("early", inside("{'resources': {'gpu': 2, 'cpu': 3}}"))
	l.grant("job", inside("{'resources': {'gpu': 1, 'cpu': 1}}"))
	l.release("early")
	holds := l.grant("outer", group("PACK", "{'CPU': 1000, 'GPU/H100/count': 1}", h100(1)))
	if wantLayout(t, holds[:1], "a:2"); !slices.Equal(holds[0].Cores, []int{3}) {
		t.Errorf("kept the cores %v", holds[0].Cores)
	}
	for _, bundle := range []string{"{'CPU': 1000}", "{'CPU': 1500, 'GPU/H100/count': 1}", "{'CPU': 1000, 'GPU/H100/count': 8}"} {
		l.refuses("outer", group("PACK", bundle), api.InUse, `reservation "job"`)
	}
	l.grant("last", inside("{'bundle_index': 1, 'resources': {'gpu': 1}}"))
	l.refuses("outer", group("PACK", "{'CPU': 1000, 'GPU/H100/count': 1}"), api.InUse, `reservation "last"`)
	l.refuses("outer", group("STRICT_SPREAD", "{'CPU': 1000, 'GPU/H100/count': 1}", h100(1)), api.InUse, `reservation "job"`)
}

func TestRequestForAnyModelGoesOnlyToModelsWithQuotaLeft(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 2)), server("b", cards("T4", 8)), server("c", cards("L4", 8)))
	l.setQuota("{'devices': {'T4': 3, 'L4': 2}}")
	wantLayout(t, l.reserve(gpu("2")), "b:0,1")
	wantLayout(t, l.reserve(gpu("2")), "c:0,1")
	l.refuses("", gpu("T4:2"), api.OverQuota, "T4: the quota is 3 cards, other claims hold 2 cards, and this one needs 2 cards")
	l.refuses("", gpu("2"), api.OverQuota, "no other stays within the quota")
}

func TestBundleThatCanGrowOnlyOnAnotherModelIsBusyWhileThatIsHeld(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 2)), server("b", cards("T4", 2)))
	l.grant("outer", group("PACK", "{'GPU/.+/count': 1}"))
	l.grant("job", inside("{'resources': {'gpu': 1}}"))
	l.grant("other", gpu("T4:1"))
	l.setQuota("{'devices': {'H100': 1, 'T4': 3}}")
	l.refuses("outer", group("PACK", "{'GPU/.+/count': 2}"), api.Busy, "beyond the project's quota")
}

func TestPartForAnyModelLeavesTheQuotaThatAnotherNeeds(t *testing.T) {
	l := newLab(t, server("a", "'memory': '90Gi'", cards("H100", 2)), server("b", cards("T4", 1)), server("c", cards("H100", 1)))
	l.setQuota("{'devices': {'H100': 1, 'T4': 1}}")
	wantLayout(t, l.reserve(group("PACK", "{'GPU/.+/count': 1}", "{'GPU/H100/count': 1, 'Memory': 102400}")), "b:0 c:0")
}

func TestLargeClaimPastItsQuotaIsRefusedAsSuch(t *testing.T) {
	l := identical(t, 300, cards("H100", 8))
	l.setQuota("{'devices': {'H100': 900}}")
	l.refuses("", group("PACK", slices.Repeat([]string{"{'GPU/.+/count': 1}"}, 1000)...), api.OverQuota)
	l.refuses("", "{'requests': [{'selector': {'quantity': 200}}]}", api.OverQuota, "needs 1,600 cards")
}

func TestUpdateThatDoesNotGrowIsAllowedUnderALoweredQuota(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 8)))
	l.grant("train", portion("'gpu': 'H100:4', 'cpu': 1"))
	l.setQuota("{'devices': {}}")
	l.grant("train", portion("'gpu': 'H100:3', 'cpu': 2"))
	l.refuses("train", gpu("H100:4"), api.OverQuota, "the quota is 0 cards")
}
