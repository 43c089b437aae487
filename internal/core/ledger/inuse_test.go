package ledger_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func check(l *coretest.Lab, fields ...string) error {
	return l.CheckInstance(l.ParseInstance(server("a", fields...)), noon)
}

func TestChipsThatAreHeldTogetherStayInOneSlice(t *testing.T) {
	const halves = "'devices': [{'model': 'V6E', 'count': 2}, {'model': 'V6E', 'count': 2}]"
	l := coretest.NewLab(t, server("a", cards("V6E", 4)))
	l.Hold("train", portion("'device': {'name': 'V6E', 'quantity': 4}"))
	wantError(t, check(l, halves), api.InUse, "split TPU chips", `reservation "train"`)

	l.Hold("train", portion("'device': {'name': 'V6E', 'quantity': 2}"))
	coretest.WantSame(t, check(l, halves), nil)
}

func TestChipsOfASingleHostSliceDoNotBecomePartOfALargerOne(t *testing.T) {
	const slice = "'partition': '2x2', 'slice': 'p'"
	l := coretest.NewLab(t, server("a", cards("V6E", 4, slice)))
	l.Hold("train", portion("'device': {'name': 'V6E', 'quantity': 2}"))
	wantError(t, check(l, cards("V6E", 2, slice)), api.InUse, `leave the slice "p" incomplete`)
}

func TestStreamsCannotBeCutSoFarThatAHolderPassesItsQuota(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 1))
	l.Limit("{'devices': {'H100': 0.6}}")
	l.Hold("serve", group("PACK", "{'GPU/H100/stream': 50}"))
	coretest.WantSame(t, check(l, cards("H100", 1, "'streams': 90")), nil)
	wantError(t, check(l, cards("H100", 1, "'streams': 60")), api.InUse, `the project "default" passes its quota`)
}

func TestHoldsAreProtectedOnHardwareThatTheLedgerLacks(t *testing.T) {
	devices := func(plain, mig, shared string) string {
		return "'devices': [{" + plain + "}, {" + mig + "}, {" + shared + "}]"
	}
	const plain, mig, shared = "'model': 'L4'", "'model': 'H100', 'mig': true", "'model': 'T4', 'shares': 2"
	for name, forget := range map[string]func(*coretest.Lab){
		"no instance": func(l *coretest.Lab) { l.RemoveInstance("a") },
		"no hardware": func(l *coretest.Lab) { l.PutInstance(demand.Instance{Name: "a", Drain: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			original := devices(plain, mig, shared)
			l := coretest.NewLab(t, server("a", original))
			l.Hold("plain", group("PACK", "{'CPU': 2000, 'Memory': 2048, 'GPU/L4/stream': 50}"))
			l.Hold("mig", portion(device("H100", "3g.40gb", 1)))
			l.Hold("shared", gpu("T4 shared:1"))
			forget(l)

			for change, phrase := range map[string]string{
				"'cpu': 1":        "remove the cores 1",
				"'memory': '1Gi'": "cut memory below 2Gi",
				"'devices': []":   "remove GPU card 0, remove GPU card 1 and remove GPU card 2",

				devices(plain+", 'streams': 49", mig, shared):          "cut streams below 50 on GPU card 0",
				devices(plain+", 'shares': 2", mig, shared):            "change the shares of GPU card 0",
				devices(plain, plain, shared):                          "change mig on GPU card 1",
				devices(plain, "'model': 'A100', 'mig': true", shared): "change the model of GPU card 1",
				devices(plain, mig, "'model': 'T4', 'shares': 3"):      "change the shares of GPU card 2",
			} {
				wantError(t, check(l, change), api.InUse, phrase)
			}
			wantError(t, l.CheckRemoveInstance("a", noon), api.InUse, `reservation "mig"`)

			l.Put(server("a", original))
			l.Refuses("", gpu("L4:1"), api.Busy, `"plain"`)
		})
	}
}

func TestInventoryRefusalsCarryBlockersAndHints(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 1))
	l.Hold("train", gpu("H100:1"))
	for _, err := range []error{l.CheckRemoveInstance("a", noon), check(l)} {
		refusal := api.ErrorOf(err)
		want := api.Holder{ID: "train", Name: "train", Kind: api.KindReservation, Project: api.DefaultProject}
		coretest.WantSame(t, refusal.Facts.Blockers, []api.Holder{want})
		coretest.WantSame(t, coretest.HintIDs(refusal.Hints), []api.HintID{api.HintDrain})
	}
	problem := api.ErrorOf(check(l, "'type': 'sever'")).Problems[0]
	coretest.WantSame(t, problem.Hints, []api.Hint{{ID: api.HintCreateType, Field: "/type", Value: "sever"}})
}

// A stored object that today's parser rejects is loaded as far as it could be read, and drained.
func TestPartlyParsedInventoryHarmsNothing(t *testing.T) {
	for _, fields := range []string{
		"'cpu': -3, 'memory': 'lots'",
		"'cores': '3,3'",
		"'type': ''",
		"'attributes': {'ports': 'many', 'unknown': 'x'}",
		cards("T4", 2, "'mig': true"),
		cards("H100", 2, "'mig': true, 'shares': 2"),
		cards("H100", 2, "'shares': 70000, 'streams': -1"),
		cards("H100", 2, "'streams': 0, 'indices': [0, 0]"),
		cards("Unheard of", 2),
		cards("H100", 100_000),
		cards("V6E", 3, "'partition': 'square', 'slice': 'p'"),
	} {
		t.Run(fields, func(t *testing.T) {
			l := coretest.NewLab(t, h100Server("a", 2), h100Server("b", 1))
			l.Limit("{'devices': {'H100': 8}}")
			held := group("PACK", "{'CPU': 2000, 'GPU/H100/count': 0.5, 'GPU/H100/stream': 5}", h100(1))
			l.Hold("held", held)

			stored := coretest.Decode[api.ResourceInstance](t, h100Server("a", 2, fields))
			instance, _ := demand.ParseInstance(stored, nil)
			instance.Drain = true
			l.PutInstance(instance)
			const brokenType = "{'name': 'server', 'attributes': [{'name': 'rack', 'type': 'colour', 'default': 'x'}]}"
			resourceType, _ := demand.ParseType(coretest.Decode[api.ResourceType](t, brokenType), nil)
			l.PutType(resourceType)

			wantLayout(t, l.Hold("new", gpu("H100:1")), "b:0")
			l.Refuses("", gpu("H100:1"), api.Busy)
			l.Refuses("", h100s("PACK", 2), api.Infeasible)
			edit := l.Request(held)
			edit.Replaces = "held"
			edit.Before = edit.Demand
			if holds, refusal := l.Place(edit); refusal == nil && holds == nil {
				t.Error("the edit got no answer")
			}
			l.Allocation(l.Requests["held"].Demand.Parts[0], l.Holds["held"][0])
			view := fleetview.New(l.Ledger, noon, ledger.Viewer{}, nil)
			coretest.WantSame(t, view.Instances()[0].Tenancies[0].Name, "held")
			coretest.WantSame(t, view.Status().Projects[api.DefaultProject].Active, 2)
			coretest.WantSame(t, l.Drained("held"), []string{"a"})

			l.Drop("held")
			coretest.WantSame(t, l.CheckRemoveInstance("a", noon), nil)
		})
	}
}
