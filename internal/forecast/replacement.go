package forecast

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Terraform does not tell a provider whether create_before_destroy applies. So a preview tries a claim's
// replacement in both orders, and the summary of each warning says to which order it belongs.

const (
	lossSummary  = "Unless create_before_destroy is set, replacing this claim may lose its hardware"
	releaseFirst = "Without create_before_destroy, Terraform releases the old claim first, and the queue is served " +
		"before the new claim asks."

	createFirstCondition = "If create_before_destroy is set, "
	createFirst          = "With create_before_destroy, the new claim is made while the old one still has its name " +
		"and hardware. That also applies if a resource that depends on this one sets it. " +
		"Otherwise there is nothing to do. `dibs check` can tell which is so."
)

// replacement is a change that replaces a claim which has hardware to lose.
type replacement struct {
	change *Change
	old    state.Object
	// before is the scenario that still has the old claim. Only clones of it are written to.
	before *scenario
}

func replacesHeldClaim(c *Change, old state.Object) bool {
	return c.Action == Replace && old.Claim.State == api.StateGranted
}

// beginReplacing must be called before the old claim is deleted. It changes nothing.
func (s *scenario) beginReplacing(c *Change, old state.Object) *replacement {
	before := s.clone()
	before.serveQueue()
	return &replacement{change: c, old: old, before: before}
}

// ifCreatedFirst warns of what the new claim would meet while the old one is still there. If the plan may have
// made room that the scenario lacks, a want of room gets no warning.
func (r *replacement) ifCreatedFirst(roomUnknown bool) []Finding {
	c, trial := r.change, r.before.clone()
	taken, _ := trial.takenOverBy(c)
	joinQueue, err := trial.write(c)
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused {
		if taken.ID != r.old.ID {
			return nil
		}
		return trial.written[c.Address].moveWarning(createFirstCondition + "apply will move hardware")
	}

	var detail string
	switch {
	case taken.ID == r.old.ID || refusal.ExistingID == r.old.ID:
		detail = hint.Terraform.Detail(refusal)
	case !api.HasCode(refusal, api.Busy, api.OverQuota) || roomUnknown:
		return nil // Any other refusal is the same in both orders.
	default:
		if queued, preemption := trial.tryPreempting(c, joinQueue); preemption != nil {
			summary := createFirstCondition + "apply may pre-empt other claims"
			return []Finding{warning(summary, createFirst+"\n\n"+queued.preemptionNote(preemption))}
		}
		detail = trial.warnings(c, refusal)[0].Detail
	}
	summary := fmt.Sprintf("%sthis replacement fails (%s)", createFirstCondition, refusal.Code)
	return []Finding{warning(summary, createFirst+"\n\n"+refusal.Title+": "+detail)}
}

// asLoss rewords the warning that the new claim may be refused, since the old claim is gone by then.
func (r *replacement) asLoss(refused Finding, refusal *api.Error) Finding {
	refused.Summary = fmt.Sprintf("%s (%s)", lossSummary, refusal.Code)
	refused.Detail = releaseFirst + " If the new claim is then refused, you have neither. " + r.howToKeepHardware() +
		"\n\n" + refusal.Title + ": " + refused.Detail
	return refused
}

// lossToWaiters warns that a waiter may get the old hardware, although the new claim has fitted in a scenario.
func (r *replacement) lossToWaiters(after *scenario) []Finding {
	created, _ := after.state.Get(r.change.Address)
	had := hardwareOf(r.old.Claim.Holds)
	hasMoved := false
	for piece := range hardwareOf(created.Claim.Holds) {
		hasMoved = hasMoved || !had[piece]
	}
	var rivals []string
	if hasMoved {
		rivals = r.waitersGiven(had, after)
	}

	var loss string
	switch {
	case len(rivals) > 0:
		loss = "The old hardware then goes to " + spell.AndMore(rivals, ledger.MaxNamed) +
			", and the new claim gets other hardware."
	case after.mayLoseToHiddenWaiters(r.change), hasMoved && after.hidden.mayWant(r.old.Claim.Holds):
		loss = after.hidden.note()
	default:
		return nil
	}
	return []Finding{warning(lossSummary, releaseFirst+" "+loss+" "+r.howToKeepHardware())}
}

// waitersGiven names the waiters that have got some of the hardware in a scenario, or for which it is kept free.
func (r *replacement) waitersGiven(hardware map[hardwarePiece]bool, after *scenario) []string {
	var names []string
	for _, id := range after.waiterIDs {
		if r.before.claimState(id) != api.StatePending {
			continue
		}
		waiter, _ := after.state.Get(id)
		holds := waiter.Claim.Holds
		if plan := after.state.Queue().Plan(id); plan != nil {
			holds = plan.Holds
		}
		for piece := range hardwareOf(holds) {
			if hardware[piece] {
				names = append(names, "the waiting "+waiter.String())
				break
			}
		}
	}
	slices.Sort(names)
	return names
}

// hardwarePiece is one card or, if it has no class, a place on an instance.
type hardwarePiece struct {
	instance string
	class    api.Class
	index    int
}

func hardwareOf(holds []api.Hold) map[hardwarePiece]bool {
	pieces := map[hardwarePiece]bool{}
	for _, hold := range holds {
		pieces[hardwarePiece{instance: hold.Instance}] = true
		for _, device := range hold.Devices {
			pieces[hardwarePiece{instance: hold.Instance, class: device.Class, index: device.Index}] = true
		}
	}
	return pieces
}

// howToKeepHardware is the next step for a replacement that may lose its hardware.
// It advises only a take-over that it has tried.
func (r *replacement) howToKeepHardware() string {
	switch {
	case r.takesOverOld(r.change):
		return "If create_before_destroy is set, this does not apply: the new claim takes over the old one's hardware."
	case r.takesOverOld(r.asTakeOver()):
		return "To keep the hardware, edit the claim in place, or replace it under a name that it already has, " +
			`with if_exists = "take_over" and create_before_destroy.`
	default:
		return "The new claim cannot take over the old one, so only an edit in place keeps the hardware."
	}
}

// takesOverOld reports whether a change would take over the old claim, if it came before the delete.
func (r *replacement) takesOverOld(c *Change) bool {
	trial := r.before.clone()
	_, err := trial.write(c)
	return err == nil && trial.written[c.Address].tookOver.ID == r.old.ID
}

// asTakeOver is the change as it would be with the old claim's name and if_exists = "take_over".
func (r *replacement) asTakeOver() *Change {
	change, after, wanted := *r.change, *r.change.After, r.change.After.demand()
	wanted.TakesOver = true
	after.Name = r.old.Name
	after.parsed.Claim.Demand = &wanted
	change.After = &after
	return &change
}
