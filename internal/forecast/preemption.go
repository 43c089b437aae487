package forecast

import (
	"fmt"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Preemption is what a new claim would take from others, and when it would then start.
type Preemption struct {
	// Victims have the times at which they would end.
	Victims []api.Holder `json:"victims"`
	Start   time.Time    `json:"start"`
}

// hiddenVictimsNote says why a member cannot be told what its claim would pre-empt.
const hiddenVictimsNote = "Other projects have pre-emptible claims, and apply may pre-empt some of them. " +
	"This token cannot see which they are; a viewer's can."

// preemptionFor picks, from the events of serving the queue, the claims that were pre-empted for the waiter with
// an id. Those lie on its instances or use its project's quota. It returns nil if there are none.
func (s *scenario) preemptionFor(id string, events []state.Event) *Preemption {
	waiter, _ := s.state.Get(id)
	holds, start := waiter.Claim.Holds, waiter.Claim.Window.Start
	if plan := s.state.Queue().Plan(id); plan != nil && plan.Preempts {
		holds, start = plan.Holds, plan.Start
	}
	if len(holds) == 0 {
		return nil
	}

	var victims []api.Holder
	for _, event := range events {
		victim := event.Object
		if event.Action != api.ActionPreempted {
			continue
		}
		if victim.Project == waiter.Project || shareAnInstance(victim.Claim.Holds, holds) {
			claim := ledger.Claim{
				ID: victim.ID, Kind: victim.Kind, Name: victim.Name, Project: victim.Project,
				Owner: victim.Claim.Owner, During: victim.Claim.Window,
			}
			victims = append(victims, s.caller.Holder(&claim, s.now))
		}
	}
	if victims == nil {
		return nil
	}
	return &Preemption{Victims: victims, Start: start.UTC()}
}

func shareAnInstance(some, others []api.Hold) bool {
	return slices.ContainsFunc(some, func(hold api.Hold) bool {
		return slices.ContainsFunc(others, func(other api.Hold) bool { return other.Instance == hold.Instance })
	})
}

// mayPreemptHidden reports whether a new claim that finds the fleet busy waits long enough to pre-empt claims
// that the caller may not see.
func (s *scenario) mayPreemptHidden(c *Change, refusal error) bool {
	if s.hiddenPreemptibleFrom.IsZero() || c.After == nil || c.Action == Update || c.After.Group != "" {
		return false
	}
	wait := c.After.demand().Lease.Wait
	return api.HasCode(refusal, api.Busy) && wait > 0 && s.hiddenPreemptibleFrom.Before(s.fetchedAt.Add(wait))
}

// preemptionNote describes a pre-emption as the caller may see it.
func (s *scenario) preemptionNote(p *Preemption) string {
	names := make([]string, len(p.Victims))
	for i, victim := range p.Victims {
		names[i] = "the " + s.caller.Name(victim)
	}
	when := "start at once"
	if wait := p.Start.Sub(s.fetchedAt); wait > 0 {
		when = fmt.Sprintf("start in %s, at %s", spell.Duration(wait.Round(time.Second)), spell.Time(p.Start))
	}
	note := fmt.Sprintf("It would pre-empt %s, and %s.", spell.AndMore(names, ledger.MaxNamed), when)
	if !s.hiddenPreemptibleFrom.IsZero() {
		note += " " + hiddenVictimsNote
	}
	return note
}

// tryPreempting has a refused claim join the queue in a clone of the scenario. It gives that clone, and whom the
// claim pre-empts there. The pre-emption is nil if that is nobody.
func (s *scenario) tryPreempting(c *Change, joinQueue []state.Event) (*scenario, *Preemption) {
	if _, anyPreemptible := s.state.Ledger().LowestPreemptible(); joinQueue == nil || !anyPreemptible {
		return nil, nil
	}
	trial := s.clone()
	trial.state.Apply(joinQueue...)
	return trial, trial.preemptionFor(c.Address, trial.serveQueue())
}
