package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

const (
	h100ElseA100 = "'names': ['H100', 'A100'], 'quantity': 2"
	a100ElseH100 = "'names': ['A100', 'H100'], 'quantity': 2"
)

// asks spells a request for so many parts, from the fields of its device.
func asks(name string, parts int, device string) string {
	const format = "{'name': '%s', 'selector': {'quantity': %d}, 'resources': {'device': {%s}}}"
	return fmt.Sprintf(format, name, parts, device)
}

func claimOf(requests ...string) string {
	return "{'requests': [" + strings.Join(requests, ", ") + "]}"
}

func withSameModel(claim string) string { return "{'same_model': true, " + claim[1:] }

// twoModels has the servers h0, h1 and so on with two H100 cards each, and a0, a1 and so on with two A100 cards.
func twoModels(t *testing.T, h100s, a100s int) *coretest.Lab {
	l := coretest.NewLab(t)
	for i := range h100s {
		l.Put(server(fmt.Sprint("h", i), cards("H100", 2)))
	}
	for i := range a100s {
		l.Put(server(fmt.Sprint("a", i), cards("A100", 2)))
	}
	return l
}

func movesOf(l *coretest.Lab, id, text string) []api.Move {
	r := l.Request(text)
	holds, _ := l.Try(id, r)
	r.Replaces, r.Before = id, l.Requests[id].Demand
	return scheduler.Moves(l.Ledger, r, holds)
}

func TestEarlierRequestNamesGetTheirPreferenceFirst(t *testing.T) {
	l := twoModels(t, 2, 3)
	holds := l.Reserve(claimOf(asks("c", 1, h100ElseA100), asks("b", 2, h100ElseA100), asks("a", 1, h100ElseA100)))
	wantLayout(t, holds, "h0:0,1 a0:0,1 a1:0,1 h1:0,1")
}

func TestMinMemoryTakesTheSmallestCardsThatAreLargeEnough(t *testing.T) {
	l := coretest.NewLab(t,
		server("v16", cards("V100", 1)),
		server("own24", cards("Own", 1, "'class': 'GPU'", "'memory': '24Gi'")),
		server("v32", cards("V100", 1, "'memory': '32Gi'")),
		server("a40", cards("A100", 1)),
		server("unknown", cards("Unknown", 1, "'class': 'GPU'")),
		server("amd", cards("MI250", 2)))
	atLeast := func(fields string) string { return claimOf(asks("x", 1, "'min_memory': "+fields)) }
	for _, size := range []string{"'40Gi'", "'40G'"} {
		wantLayout(t, l.Fork().Reserve(atLeast(size)), "a40:0")
	}
	l.Refuses("", atLeast("'41Gi'"), api.Infeasible, "1 GPU card with 41Gi or more",
		"there are A100 (40Gi), V100 (32Gi), Own (24Gi), V100 (16Gi) and Unknown (its device declares no memory)")
	wantLayout(t, l.Fork().Reserve(atLeast("'64Gi', 'class': 'AMD_GPU'")), "amd:0")
	l.Refuses("", atLeast("'65Gi', 'class': 'AMD_GPU'"), api.Infeasible, "MI250 (64Gi)")
	for _, want := range []string{"v16:0", "own24:0", "v32:0", "a40:0"} {
		wantLayout(t, l.Reserve(atLeast("'16Gi'")), want)
	}
}

func TestMemoryOfAHeldCardMayRiseButNotFall(t *testing.T) {
	sized := func(size string) string {
		return server("a", cards("Own", 1, "'class': 'GPU'", "'memory': '"+size+"'"))
	}
	l := coretest.NewLab(t, sized("24Gi"))
	claim := claimOf(asks("x", 1, "'min_memory': '24Gi'"))
	l.Hold("claim", claim)
	wantError(t, l.CheckInstance(l.ParseInstance(sized("16Gi")), noon), api.InUse, "cut the memory of GPU card 0")
	l.Put(sized("48Gi"))
	wantLayout(t, l.Hold("claim", claim), "a:0")
}

func TestRefusalSaysWhyEachModelDoesNotFit(t *testing.T) {
	l := twoModels(t, 2, 2)
	l.Put(server("t", cards("T4", 4)))
	l.Hold("training", gpu("H100:1"))
	l.Limit("{'devices': {'H100': 8, 'A100': 3}}")
	gang := claimOf(asks("x", 2, "'names': ['H100', 'B200', 'A100'], 'quantity': 2"))
	refusal := l.Refuses("", gang, api.Busy, "needs 2 H100, B200 or A100 cards",
		"\nH100: ", "There is room for 1 such part now", `held by reservation "training"`,
		"\nB200: No instance has this model.",
		"\nA100: The project's quota leaves 3 cards, and this needs 4 cards.")
	var models []string
	for _, shortfall := range refusal.Facts.Shortfall {
		models = append(models, shortfall.Model)
	}
	coretest.WantSame(t, models, []string{"H100", "B200", "A100"})

	l.Limit("{'devices': {'H100': 3, 'A100': 3}}")
	l.Refuses("", gang, api.OverQuota, "H100: the quota is 3 cards", "B200: No", "A100: The project's quota")
}

func TestSameModelKeepsAGangOnOneModelOfEachFamily(t *testing.T) {
	l := twoModels(t, 3, 2)
	anyTwo := "{'GPU/.+/count': 2}"
	gang := group("PACK", anyTwo, anyTwo, anyTwo)
	wantLayout(t, l.Fork().Reserve(gang), "a0:0,1 a1:0,1 h0:0,1")
	wantLayout(t, l.Fork().Reserve(withSameModel(gang)), "h0:0,1 h1:0,1 h2:0,1")

	l.Put(server("npu", cards("Gaudi1", 1)))
	mixed := group("PACK", anyTwo, anyTwo, anyTwo, "{'NPU/.+/count': 1}", "{'GPU/A100/count': 1}")
	wantLayout(t, l.Fork().Reserve(withSameModel(mixed)), "h0:0,1 h1:0,1 h2:0,1 npu:0 a0:0")

	l.Refuses("", withSameModel(group("PACK", anyTwo, anyTwo, anyTwo, anyTwo)), api.Infeasible,
		"Under same_model", "A100: ", "room for 2 such parts", "H100: ", "room for 3 such parts")
}

func TestChangingTheNamesMovesNothingWhileTheHeldModelIsListed(t *testing.T) {
	slice := func(name, model string) string {
		return server(name, cards(model, 2, "'partition': '2x2'", "'slice': '"+model+"'"))
	}
	for _, c := range []struct {
		fleet   []string
		rest    string
		choices []string
	}{{
		fleet:   []string{server("a", "'devices': [{'model': 'H100', 'count': 4}, {'model': 'A100', 'count': 4}]")},
		rest:    "'quantity': 2",
		choices: []string{"'name': 'A100'", "'names': ['H100', 'A100']", "'min_memory': '8Gi'", "'names': ['A100']"},
	}, {
		fleet:   []string{server("a", cards("A100", 1, "'mig': true")), server("h", cards("H100", 1, "'mig': true"))},
		rest:    "'partition': '1g.10gb', 'class': 'GPU', 'quantity': 2",
		choices: []string{"'names': ['A100', 'H100']", "'names': ['H100', 'A100']"},
	}, {
		fleet:   []string{server("l", cards("L4", 2, "'shares': 2")), server("t", cards("T4", 2, "'shares': 2"))},
		rest:    "'quantity': 1",
		choices: []string{"'names': ['T4 shared']", "'names': ['L4 shared', 'L4', 'T4 shared']"},
	}, {
		fleet:   []string{slice("a", "V5E"), slice("b", "V5E"), slice("c", "V6E"), slice("d", "V6E")},
		rest:    "'partition': '2x2'",
		choices: []string{"'names': ['V5E', 'V6E']", "'names': ['V6E', 'V5E']", "'name': 'V5E'"},
	}} {
		l := coretest.NewLab(t, c.fleet...)
		first := l.Hold("claim", claimOf(asks("x", 1, c.choices[0]+", "+c.rest)))
		for _, choice := range c.choices[1:] {
			coretest.WantSame(t, l.Hold("claim", claimOf(asks("x", 1, choice+", "+c.rest))), first)
		}
	}
}

func TestRequestGrowsOnlyOnItsModel(t *testing.T) {
	l := twoModels(t, 3, 2)
	l.Hold("claim", claimOf(asks("x", 1, a100ElseH100)))
	wantLayout(t, l.Hold("claim", claimOf(asks("x", 2, h100ElseA100))), "a0:0,1 a1:0,1")
	l.Refuses("claim", claimOf(asks("x", 3, h100ElseA100)), api.Busy, "fits only if parts that it leaves alone")

	l.Put(server("a2", cards("A100", 2)))
	l.Hold("other", gpu("A100:1"))
	l.Hold("another", gpu("H100:1"))
	l.Refuses("claim", claimOf(asks("x", 3, h100ElseA100)), api.Busy, "that of the parts that stay", "A100: ")
}

func TestPartGrowsInPlaceOnItsModel(t *testing.T) {
	l := coretest.NewLab(t, server("a", "'devices': [{'model': 'H100', 'count': 2}, {'model': 'A100', 'count': 2}]"))
	l.Hold("claim", claimOf(asks("x", 1, "'name': 'A100'")))
	wantLayout(t, l.Hold("claim", claimOf(asks("x", 1, h100ElseA100))), "a:2,3")
}

func TestPartWhoseModelIsNoLongerListedGetsTheFirstThatFits(t *testing.T) {
	l := twoModels(t, 1, 0)
	l.Put(server("both", "'devices': [{'model': 'T4', 'count': 2}, {'model': 'A100', 'count': 2}]"))
	l.Hold("claim", claimOf(asks("x", 1, "'name': 'T4'")))
	edited := claimOf(asks("x", 1, h100ElseA100))
	want := []api.Move{{Part: api.PartKey{Request: "x"}, Instance: "both", Cause: api.MovedByModel}}
	coretest.WantSame(t, movesOf(l, "claim", edited), want)
	wantLayout(t, l.Hold("claim", edited), "h0:0,1")
}

func TestMixedGangThatComesToNeedOneModelMovesItsFewestParts(t *testing.T) {
	for _, parts := range []int{3, 14} {
		anyModel := claimOf(fmt.Sprintf("{'name': 'x', 'selector': {'quantity': %d}, 'resources': {'gpu': 2}}", parts))
		for _, edited := range []string{withSameModel(anyModel), claimOf(asks("x", parts, a100ElseH100))} {
			l := twoModels(t, parts, 1)
			l.Hold("claim", anyModel)
			for i := range parts {
				l.Put(server(fmt.Sprint("more", i), cards("A100", 2)))
			}
			want := []api.Move{{Part: api.PartKey{Request: "x"}, Instance: "a0", Cause: api.MovedByModel}}
			coretest.WantSame(t, movesOf(l, "claim", edited), want)
		}
	}
}

func TestRequestTakesNoSparePartOfAnotherModel(t *testing.T) {
	l := twoModels(t, 2, 2)
	l.Hold("claim", claimOf(asks("a", 2, h100ElseA100), asks("b", 1, h100ElseA100)))
	edited := claimOf(asks("a", 1, h100ElseA100), asks("b", 2, h100ElseA100))
	coretest.WantSame(t, movesOf(l, "claim", edited), nil)
	wantLayout(t, l.Hold("claim", edited), "h0:0,1 a0:0,1 a1:0,1")
}

func TestRepairStaysOnTheModelOfTheHealthyParts(t *testing.T) {
	l := twoModels(t, 0, 3)
	gang := claimOf(asks("x", 2, h100ElseA100))
	l.Hold("claim", gang)
	l.Put(server("h0", cards("H100", 2)))
	l.Put(server("a1", cards("A100", 2), "'drain': true"))
	repair := l.Request(gang)
	repair.Repair = true
	repair.Degraded = map[api.PartKey]ledger.Extent{{Request: "x", Index: 1}: ledger.SomeCards}
	wantLayout(t, l.Apply("claim", repair), "a0:0,1 a2:0,1")
}

func TestWaiterGetsTheModelThatIsFreeFirstAndOfThoseThePreferred(t *testing.T) {
	for h100Ends, want := range map[int]string{1: "h0:0,1", 2: "h0:0,1", 3: "a0:0,1"} {
		l := twoModels(t, 1, 1)
		l.Book("on-h100", gpu("H100:2"), hours(0, 5))
		l.Book("on-a100", gpu("A100:2"), hours(0, 2))
		l.AddWaiter("waiter", claimOf(asks("x", 1, h100ElseA100)), 1)
		l.ServeAll(noon)
		l.Book("on-h100", gpu("H100:2"), hours(0, h100Ends))
		l.ServeAll(noon)
		l.ServeAll(coretest.Hour(min(h100Ends, 2)))
		wantLayout(t, l.HoldsOf("waiter"), want)
	}
}

func TestQuickPathPassesOverAModelOnlyIfItHasNoRoom(t *testing.T) {
	l := coretest.Identical(t, 200, cards("A100", 2))
	l.Put(server("h0", cards("H100", 2)))
	l.Book("tomorrow", whole("'instance': 'h0'"), hours(24, 25)) // The index leaves such a node out.
	for _, device := range []string{h100ElseA100, "'min_memory': '48Gi', 'quantity': 2"} {
		wantLayout(t, l.Fork().Book("now", claimOf(asks("x", 1, device)), hours(0, 1)), "h0:0,1")
	}
	tooLong := l.RequestFor(claimOf(asks("x", 1, h100ElseA100)), hours(0, 30))
	if !scheduler.New(l.Ledger, tooLong, solve.Unlimited()).PlacesFromIndex() {
		t.Error("the second model was not placed from the index")
	}
}

// manyRequests has so many requests for one part that each prefer the H100, and that differ if they are to.
func manyRequests(count int, differ bool) string {
	requests := make([]string, count)
	for i := range requests {
		memory := 1
		if differ {
			memory += i
		}
		requests[i] = fmt.Sprintf("{'name': 'r%03d', 'resources': {'memory': '%dMi', 'device': {%s}}}",
			i, memory, h100ElseA100)
	}
	return claimOf(requests...)
}

func TestManyRequestsChooseTheirModelsWithinTheBudget(t *testing.T) {
	l := coretest.Identical(t, 100, cards("A100", 2))
	for i := range 20 {
		l.Put(server(fmt.Sprint("h", i), cards("H100", 3)))
	}
	for _, differ := range []bool{false, true} {
		for i, h := range l.Fork().Reserve(manyRequests(100, differ)) {
			if isH100 := h.Instance[0] == 'h'; isH100 != (i < 20) {
				t.Fatalf("request %d is on %s", i, h.Instance)
			}
		}
		l.Refuses("", manyRequests(121, differ), api.Infeasible)
	}
}

func TestChoiceOfModelsThatRunsOutOfStepsIsUndecided(t *testing.T) {
	l := twoModels(t, 3, 4)
	r := l.Request(claimOf(asks("a", 2, h100ElseA100), asks("b", 2, h100ElseA100), asks("c", 3, h100ElseA100)))
	want := "a0:0,1 a1:0,1 a2:0,1 a3:0,1 h0:0,1 h1:0,1 h2:0,1"
	for steps := int64(0); ; steps += 50 {
		attempt := scheduler.New(l.Ledger, r, solve.NewBudget(steps)).Place()
		if attempt.Outcome != solve.Undecided {
			wantLayout(t, attempt.Holds, want)
			return
		}
	}
}

func onCards(instance, device string) string {
	return claimOf(fmt.Sprintf("{'selector': {'instance': '%s'}, 'resources': {'device': {%s}}}", instance, device))
}

func TestRefusalByIndicesNamesEachCardAndItsHolder(t *testing.T) {
	l := coretest.NewLab(t,
		server("a", "'devices': [{'model': 'H100', 'count': 4, 'drained_indices': [3]}, {'model': 'T4'}]"),
		server("trn", cards("Trn1", 16)))
	l.Hold("first", onCards("a", "'name': 'H100', 'indices': [0]"))
	wantLayout(t, l.Hold("second", onCards("a", "'name': 'H100', 'indices': [2]")), "a:2")

	refusal := l.Refuses("", onCards("a", "'name': 'H100', 'indices': [1, 2]"), api.Busy,
		"2 H100 cards at the indices 1 and 2", `The card 2 of "a" is held by reservation "second"`)
	if blockers := refusal.Facts.Blockers; len(blockers) != 1 || blockers[0].ID != "second" {
		t.Errorf("the blockers are %+v", blockers)
	}
	l.Refuses("", onCards("a", "'name': 'H100', 'indices': [3]"), api.Infeasible, `The card 3 of "a" is drained`)
	l.Refuses("", onCards("a", "'name': 'H100', 'indices': [4, 7]"), api.Infeasible,
		`The card 4 of "a" is of the model T4`, `The card 7 of "a" does not exist; its GPU indices are 0-4`)

	wantLayout(t, l.Reserve(onCards("trn", "'name': 'Trn1', 'indices': [8, 9, 10, 11]")), "trn:8,9,10,11")
	l.Refuses("", onCards("trn", "'name': 'Trn1', 'indices': [1, 2, 3, 4]"), api.Infeasible, "a multiple of 4")
}

func TestIndicesAndNamesHoldInsideAGroup(t *testing.T) {
	l := twoModels(t, 1, 1)
	l.Hold("outer", group("PACK", "{'GPU/A100/count': 2}", "{'GPU/H100/count': 1}"))
	inside := func(claim string) string { return "{'resource_group': 'outer', " + claim[1:] }
	wantLayout(t, l.Fork().Reserve(inside(claimOf(asks("x", 1, "'names': ['H100', 'A100']")))), "h0:0")
	wantLayout(t, l.Fork().Reserve(inside(claimOf(asks("x", 2, "'names': ['H100', 'A100']")))), "a0:0 a0:1")
	wantLayout(t, l.Reserve(inside(onCards("a0", "'name': 'A100', 'indices': [1]"))), "a0:1")
	l.Refuses("", inside(onCards("h0", "'name': 'H100', 'indices': [1]")), api.Infeasible, "not wholly in a bundle")
}

func TestVerifyRefusesOtherModelsAndOtherCards(t *testing.T) {
	l := twoModels(t, 1, 1)
	anyModel := "{'requests': [{'name': 'x', 'selector': {'quantity': 2}, 'resources': {'gpu': 2}}]}"
	mixed, _ := l.Try("", l.Request(anyModel))
	onA100, _ := l.Try("", l.Request(claimOf(asks("x", 1, "'name': 'A100'"))))
	firstCard, _ := l.Try("", l.Request(onCards("h0", "'name': 'H100'")))
	for claim, holds := range map[string][]api.Hold{
		withSameModel(anyModel):                                     mixed,
		claimOf(asks("x", 2, h100ElseA100)):                         mixed,
		claimOf(asks("x", 2, "'min_memory': '8Gi', 'quantity': 2")): mixed,
		claimOf(asks("x", 1, "'min_memory': '41Gi'")):               onA100,
		claimOf(asks("x", 1, "'names': ['H100', 'T4']")):            onA100,
		onCards("h0", "'name': 'H100', 'indices': [1]"):             firstCard,
	} {
		if l.Verify(l.Request(claim), holds) == nil {
			t.Errorf("%s passes with %s", claim, layout(holds))
		}
	}
}
