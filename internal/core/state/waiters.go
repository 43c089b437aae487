package state

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/verify"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Queues reports whether a new claim joins the queue when it meets a refusal. It does if its lease has a
// wait, and the refusal is one that waiting can end.
func Queues(lease demand.Lease, refusal error) bool {
	return lease.Wait > 0 && api.WaitingCanHelp(refusal)
}

// waiterOf is a pending claim as the queue knows it.
func (s *State) waiterOf(claim Object) queue.Waiter {
	lease := s.leaseOfWaiter(claim)
	return queue.Waiter{
		ID: claim.ID, Kind: claim.Kind, Name: claim.Name, Project: claim.Project, Group: claim.Claim.Group,
		Ticket: claim.Claim.Ticket, Demand: *claim.Claim.Demand,
		StartsAt: lease.StartsAt, TTL: lease.TTL, GivesUpAt: claim.Claim.GivesUpAt,
	}
}

func (s *State) leaseOfWaiter(claim Object) demand.Lease {
	return s.leaseInGroup(claim.Claim.Group, claim.Claim.Demand.Lease, claim.Claim.AskedAt)
}

// waitersInside lists the pending reservations that ask for part of the group with an id.
func (s *State) waitersInside(groupID string) []Object {
	var inside []Object
	for waiter := range s.queue.All() {
		if waiter.Group == groupID {
			claim, _ := s.Get(waiter.ID)
			inside = append(inside, claim)
		}
	}
	for _, entry := range s.unreadable { // These are pending, but not in the queue.
		claim, _ := s.Get(entry.ID)
		if claim.Claim.State == api.StatePending && claim.Claim.Group == groupID {
			inside = append(inside, claim)
		}
	}
	return inside
}

// hasLostItsGroup reports whether a claim waits inside a group that has ended. Only a database that was written
// in format 1 has such waiters.
func (s *State) hasLostItsGroup(claim Claim) bool {
	_, groupHolds := s.GroupWindow(claim.Group)
	return claim.State == api.StatePending && claim.Group != "" && !groupHolds
}

// dropWaitersInside gives the events that take out of the queue whatever waits inside an object that ends.
func (s *State) dropWaitersInside(ended Object, reason string) []Event {
	if ended.Kind != api.KindResourceGroup {
		return nil
	}
	var events []Event
	for _, waiter := range s.waitersInside(ended.ID) {
		events = append(events, dropped(waiter, reason))
	}
	return events
}

// Served is the result of serving the queue.
type Served struct {
	// Events has a grant for each waiter whose turn had come.
	Events []Event
	// Undecided lists, in order, the waiters that might fit but need a longer search than was allowed.
	Undecided []queue.Waiter
}

// Serve grants every waiter whose turn has come, in order. It applies the events, and returns them.
// An error is a fault in the scheduler, and leaves the waiter that met it in the queue. Earlier grants have
// then been applied but are not returned, so a caller that stores the events must discard the state.
func (s *State) Serve(now time.Time, effort queue.Effort) (Served, error) {
	var served Served
	for s.queue.Len() > 0 {
		turn := s.queue.At(s.ledger, now).Next(effort)
		if turn.Grant == nil {
			served.Undecided = turn.Undecided
			break
		}
		if err := s.verify(turn.Grant.Request, turn.Grant.Holds); err != nil {
			return Served{}, err
		}
		claim, _ := s.Get(turn.Grant.Waiter.ID)
		event := grantEvent(granted(claim, turn.Grant.Request.During, turn.Grant.Holds))
		s.Apply(event)
		served.Events = append(served.Events, event)
	}
	return served, nil
}

// GrantWaiter gives a waiter the holds that a search has found on an earlier state. It gives no events if the
// claim has left the queue since, or the holds are no longer to be had.
type GrantWaiter struct {
	ID    string
	Holds []api.Hold
}

//nolint:unparam // A grant that is no longer possible is no error, but every command has this signature.
func (grant GrantWaiter) decide(s *State, c Context) ([]Event, error) {
	claim, found := s.Get(grant.ID)
	if !found || claim.Claim.State != api.StatePending {
		return nil, nil
	}
	request := requestFor(claim, firstWindow(s.leaseOfWaiter(claim), c.Now), c)
	if stillFits := verify.Check(s.ledger, request, grant.Holds) == nil; !stillFits {
		return nil, nil
	}
	return []Event{grantEvent(granted(claim, request.During, grant.Holds))}, nil
}

func grantEvent(claim Object) Event {
	return Event{Action: api.ActionGranted, Object: claim, Automatic: true}
}

// MayMakeRoom reports whether an event could let a waiter through.
func (e Event) MayMakeRoom() bool {
	isNewClaim := e.Action == api.ActionCreated && e.Object.Kind.IsClaim()
	return !isNewClaim && e.Object.Kind != api.KindToken && !e.deletesExpiredClaim()
}

func (e Event) deletesExpiredClaim() bool {
	return e.Action == api.ActionDeleted && e.Object.Claim.State == api.StateExpired
}
