package state

import (
	"fmt"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/preempt"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Serve repairs the bookings that can be, grants every waiter whose turn has come, and pre-empts for those that
// may. Call it after applying the events of a command.
// It applies its own events and the notices that are due, and returns them.
func (s *State) Serve(now time.Time) []Event {
	events := s.noticeNewDefects(now, nil)
	host := &queueHost{policy: policy{s}, now: now, events: append(events, s.repairBookings(now)...)}
	s.queue.Serve(host, now)
	s.unchecked = hardwareChanges{}
	return append(host.events, s.GiveNotices(now, nil)...)
}

// Adopt gives a waiter the plan that a full search has found. Serve the queue afterwards.
func (s *State) Adopt(found queue.Resolution) { s.queue.Adopt(found) }

// policy implements [queue.Policy].
type policy struct {
	state *State
}

func (p policy) QueueOrder() demand.QueueOrder { return p.state.settings.QueueOrder }

func (p policy) Terms(project string) *demand.Project {
	if object, found := p.state.Named(api.KindProject, project); found {
		return object.Limits
	}
	// A member's copy of the fleet lacks other projects.
	defaults, _ := demand.ParseProject(api.Project{Name: api.DefaultProject}, nil)
	return &defaults
}

func (p policy) Use(project string, now time.Time) fairshare.Use {
	return p.state.fairShares.Use(project, now)
}

// queueHost implements [queue.Host]. It turns what the queue decides into events.
type queueHost struct {
	policy
	now    time.Time
	events []Event
}

func (h *queueHost) Ledger() *ledger.Ledger { return h.state.ledger }

func (h *queueHost) apply(event Event) {
	event.At = h.now
	event.Automatic = true
	h.state.Apply(event)
	h.events = append(h.events, event)
}

func (h *queueHost) Grant(w *queue.Waiter, during ledger.Window, holds []api.Hold) {
	claim, _ := h.state.Get(w.ID)
	h.apply(Event{Action: api.ActionGranted, Object: granted(claim, during, holds, h.now)})
}

func (h *queueHost) Preempt(w *queue.Waiter, victims []preempt.Victim) {
	for _, v := range victims {
		claim, _ := h.state.Get(v.Claim.ID)
		if v.End.After(claim.Claim.Window.End) && v.Claim.Renewals() != nil {
			v.End = h.keptAliveUntil(claim, v)
		}
		claim.Claim.Window = v.Shortened()
		claim.Claim.PreemptedAt = h.now
		h.apply(Event{Action: api.ActionPreempted, Object: claim, Reason: reasonToPreempt(w, v), For: w.ID})
	}
	// With no grace, a victim must end before the waiter is granted.
	for _, v := range victims {
		if claim, live := h.state.Get(v.Claim.ID); live && Reached(claim.Claim.Window.End, h.now) {
			for _, event := range h.state.endClaim(claim, h.now) {
				h.apply(event)
			}
		}
	}
}

// keptAliveUntil is the end of a victim whose short lease would run out before its notice does. It gets as much
// of the notice as its own renewals could have got.
func (h *queueHost) keptAliveUntil(claim Object, v preempt.Victim) time.Time {
	window := claim.Claim.Window
	end := v.End
	if latest := h.state.latestEnd(claim); Reached(latest, end) {
		end = latest
	}
	if end.After(window.End) && h.state.ledger.CanExtend(v.Claim, end.UnixMicro()) {
		return end
	}
	return window.End
}

// reasonToPreempt names only the waiter's project, since the victim's project reads it.
func reasonToPreempt(w *queue.Waiter, v preempt.Victim) string {
	if v.Borrower && v.Claim.Priority >= w.Priority() {
		return fmt.Sprintf("Its project is above its quota, and a claim of the project %s is waiting within its own.",
			spell.Quote(w.Project))
	}
	return fmt.Sprintf("A claim of the project %s with a higher priority is waiting.", spell.Quote(w.Project))
}
