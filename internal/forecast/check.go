package forecast

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Verdict is the answer for a plan, or for one change in it.
type Verdict string

// The verdicts.
const (
	Fits       Verdict = "fits"
	DoesNotFit Verdict = "does_not_fit"
	Undecided  Verdict = "undecided"
	// Skipped is a change that apply would not reach, as one that it needs fails.
	Skipped Verdict = "skipped"
)

// Report is what a plan would do.
type Report struct {
	Verdict Verdict `json:"verdict"`
	// Notes qualify the verdict, for people.
	Notes []string `json:"notes"`
	// Orders is how many orders of apply were tried, and AllOrders that there is no other.
	Orders    int       `json:"orders"`
	AllOrders bool      `json:"all_orders"`
	Balances  []Balance `json:"balances"`
	Changes   []Outcome `json:"changes"`
}

// Outcome is what becomes of one change.
type Outcome struct {
	Address string      `json:"address"`
	Kind    api.Kind    `json:"kind"`
	Action  Action      `json:"action"`
	Verdict Verdict     `json:"verdict"`
	Totals  *api.Totals `json:"totals,omitempty"`
	Unknown []api.Path  `json:"unknown,omitempty"`
	// Refusal is apply's own, in the first order that has one for the change.
	Refusal *api.Error `json:"refusal,omitempty"`
	Notes   []string   `json:"notes,omitempty"`
}

// trial is what the rehearsals of a plan have shown.
type trial struct {
	first *rehearsal
	// orders counts the rehearsals, fitting those that refused nothing, and failing those that surely fail.
	orders, fitting, failing int
	refusals                 map[*Change]error
	timesRefused             map[*Change]int
	// updatesTooLate says that the plan fits unless its deletes precede the updates that depend on them.
	updatesTooLate bool
}

// Check rehearses a plan in the orders that an apply with so many slots (its
// parallelism) may take. Its verdict is decided only if all of them agree.
func Check(ctx context.Context, fleet api.Fleet, changes []Change, slots int) (Report, error) {
	start, err := newWorld(fleet)
	if err != nil {
		return Report{}, err
	}
	steps := kindest(stepsOf(changes))
	t := trial{first: rehearse(start.clone(), steps, slots), refusals: map[*Change]error{}, timesRefused: map[*Change]int{}}
	t.add(t.first)
	report := Report{AllOrders: len(steps) <= mostPermuted, Changes: []Outcome{}}
	for order := range otherOrders(steps) {
		if err := ctx.Err(); err != nil {
			return Report{}, err
		}
		if t.failing < t.orders && t.fitting < t.orders { // no further order can decide it
			report.AllOrders = false
			break
		}
		t.add(rehearse(start.clone(), order, slots))
	}
	t.tryDeletingFirst(start, changes, slots)
	report.Orders, report.Balances = t.orders, balances(start, t.first.world, changes, t.first.refusals)
	report.Verdict, report.Notes = t.verdict(changes)
	unreached := map[*Change]bool{}
	for _, s := range steps {
		unreached[s.Change] = unreached[s.Change] || !t.first.done[s]
	}
	for i := range changes {
		report.Changes = append(report.Changes, t.outcome(&changes[i], report.Verdict, unreached[&changes[i]]))
	}
	return report, nil
}

func (t *trial) add(r *rehearsal) {
	if t.orders++; len(r.refusals) == 0 {
		t.fitting++
	} else if r.surelyFails() {
		t.failing++
	}
	for c, err := range r.refusals {
		if t.timesRefused[c]++; t.refusals[c] == nil {
			t.refusals[c] = err
		}
	}
}

func (t *trial) tryDeletingFirst(start *world, changes []Change, slots int) {
	order := deletingFirst(changes)
	if order == nil || t.fitting < t.orders {
		return
	}
	if r := rehearse(start.clone(), order, slots); len(r.refusals) > 0 {
		t.add(r)
		t.updatesTooLate = r.surelyFails()
	}
}

func (t *trial) verdict(changes []Change) (Verdict, []string) {
	var unknown, unknownRoom, asks bool
	for i := range changes {
		c := &changes[i]
		unknown = unknown || c.isUnknown()
		unknownRoom = unknownRoom || c.isUnknown() && (c.mayMakeRoom() || c.After.Kind == api.KindResourceGroup)
		asks = asks || c.After != nil && c.After.Kind.IsClaim() && c.After.Group == "" && !c.asksNoMore()
	}
	var doubts []string
	doubt := func(applies bool, text string) {
		if applies {
			doubts = append(doubts, text)
		}
	}
	if t.failing == t.orders && !unknownRoom {
		return DoesNotFit, []string{}
	}
	doubt(unknown, "Some values are known only after apply. Give them fixed values, or first apply what they depend on with -target.")
	doubt(t.updatesTooLate, "Without create_before_destroy, Terraform deletes what a resource depends on before it updates that resource. "+
		"Apply the update first, and the delete in a later plan.")
	doubt(t.fitting > 0 && t.failing > 0 && !t.updatesTooLate, "The result depends on the order in which apply makes the changes, which Terraform does not fix. "+
		"Order them with depends_on, give claims a wait, or apply releases and inventory first.")
	doubt(t.fitting+t.failing < t.orders, "A search ran out of steps before it found a placement or proved that there is none.")
	doubt(asks && t.first.hiddenWaiters > 0, fmt.Sprintf("The queue has %s of other projects, who may be served first. "+
		"This token cannot see what they ask for; a viewer's can.", spell.Count(t.first.hiddenWaiters, "waiter")))
	if len(doubts) > 0 {
		return Undecided, doubts
	}
	return Fits, []string{}
}

// asksNoMore reports whether the change updates a claim, but not its hardware or its time.
func (c *Change) asksNoMore() bool {
	if c.Action != Update {
		return false
	}
	before, after := c.Before.demand, c.After.demand
	return after.Equal(before) && after.Lease.TTL == before.Lease.TTL && after.Lease.StartsAt.Equal(before.Lease.StartsAt)
}

func (t *trial) outcome(c *Change, plan Verdict, unreached bool) Outcome {
	o := Outcome{Address: c.Address, Kind: c.kind(), Action: c.Action, Verdict: Fits}
	if c.isUnknown() {
		o.Verdict, o.Unknown = Undecided, c.After.Unknown
		o.Notes = []string{"Known only after apply: " + spell.AndMore(spelled(o.Unknown), 5) + "."}
		return o
	}
	if c.After != nil && o.Kind.IsClaim() {
		o.Totals = &c.After.demand.Totals
	}
	switch refusal, _ := errors.AsType[*api.Error](t.refusals[c]); {
	case plan == DoesNotFit && t.first.refusals[c] != nil:
		o.Verdict, o.Refusal, o.Notes = DoesNotFit, refusal, t.notesOn(c)
	case plan == Undecided && refusal != nil:
		o.Verdict, o.Refusal, o.Notes = Undecided, refusal, t.notesOn(c)
	case unreached:
		o.Verdict = Skipped
	}
	return o
}

func (t *trial) notesOn(c *Change) (notes []string) {
	if t.timesRefused[c] < t.orders && t.failing == t.orders {
		notes = append(notes, "Which change is refused depends on the order of apply, but in each order tried one is.")
	}
	if c.After == nil {
		return notes
	}
	for _, problem := range t.first.selectorProblems(c.After) {
		notes = append(notes, problem.String())
	}
	if c.Action == CreateFirst {
		notes = append(notes, "With create_before_destroy, the old one keeps its name and hardware until the new one is there.")
	}
	return slices.AppendSeq(notes, strings.Lines(waitNote(c, t.refusals[c])))
}

func spelled(paths []api.Path) []string {
	texts := make([]string, len(paths))
	for i, path := range paths {
		texts[i] = path.String()
	}
	return texts
}
