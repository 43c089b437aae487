package state

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Queues reports whether a new claim joins the queue when it meets a refusal. It does if its lease has a
// wait, and the refusal is one that waiting can end.
func Queues(lease demand.Lease, refusal error) bool {
	return lease.Wait > 0 && api.WaitingCanHelp(refusal)
}

// waiterOf is a pending claim as the queue knows it.
func (s *State) waiterOf(claim Object) queue.Waiter {
	wanted := *claim.Claim.Demand
	wanted.Lease = s.leaseInGroup(claim.Claim.Group, wanted.Lease, claim.Claim.AskedAt)
	wanted.Lease.Priority = claim.Claim.Priority
	return queue.Waiter{
		ID: claim.ID, Kind: claim.Kind, Name: claim.Name, Project: claim.Project, Group: claim.Claim.Group,
		Owner: claim.Claim.Owner, Ticket: claim.Claim.Ticket, Demand: wanted, GivesUpAt: claim.Claim.GivesUpAt,
	}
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
