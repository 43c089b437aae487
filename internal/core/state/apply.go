package state

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Event is one change.
type Event struct {
	Action api.Action
	// Object is as the change leaves it or, if deleted, as it last was.
	Object Object
	// Reason says why a claim was released or dropped.
	Reason string
	// Refusal, for a new claim that joins the queue, is what it would have been told without a wait.
	Refusal error
	// Automatic is set if nobody asked for the change: time brought it about, or another change did.
	Automatic bool
}

// Apply follows events, and checks nothing. Of a renewal it reads only the claim's id and window.
func (s *State) Apply(events ...Event) {
	for _, event := range events {
		switch event.Action {
		case api.ActionDeleted, api.ActionExpired:
			s.remove(event.Object.ID)
		case api.ActionReset: // The claims and tokens that it moves have events of their own.
		case api.ActionRenewed:
			if claim, found := s.Get(event.Object.ID); found {
				s.put(renewed(claim, event.Object.Claim.Window.End))
			}
		default:
			s.put(event.Object)
		}
	}
}

// put stores an object in place of any other with its id.
func (s *State) put(object Object) {
	before, existed := s.Get(object.ID)
	object = s.index(object)
	switch object.Kind {
	case api.KindResourceType:
		s.ledger.PutType(*object.Type)
	case api.KindResourceInstance:
		instance := *object.Instance
		// An unreadable instance keeps what is held on it, but may have been misread, so it grants nothing new.
		instance.Drain = instance.Drain || object.Problem != ""
		s.ledger.PutInstance(instance)
	case api.KindProject:
		quota := object.Limits.Quota
		if object.Problem != "" {
			// The quota may have been misread, so the project keeps what it has and gets nothing more.
			quota = demand.Quota{Devices: map[string]int64{}}
		}
		s.ledger.SetQuota(object.Name, quota)
	case api.KindReservation, api.KindResourceGroup:
		s.putClaim(object)
		if existed && !before.Claim.Window.Start.Equal(object.Claim.Window.Start) {
			// A waiter that names no start follows that of its group.
			for _, waiter := range s.waitersInside(object.ID) {
				s.putClaim(waiter)
			}
		}
	default:
	}
}

func (s *State) putClaim(claim Object) {
	switch {
	case claim.Claim.State == api.StateGranted:
		s.queue = s.queue.Without(claim.ID)
		s.ledger.Grant(claim.ledgerClaim())
	case claim.Problem == "":
		s.queue = s.queue.With(s.waiterOf(claim))
	default:
		// An unreadable waiter is never served. It stays pending until its wait runs out.
	}
}

// remove forgets the object with an id, if there is one.
func (s *State) remove(id string) {
	object, found := s.Get(id)
	if !found {
		return
	}
	s.unindex(id)
	switch object.Kind {
	case api.KindResourceType:
		s.ledger.RemoveType(object.Name)
	case api.KindResourceInstance:
		s.ledger.RemoveInstance(object.Name)
	case api.KindProject:
		s.ledger.SetQuota(object.Name, demand.NoQuota())
	case api.KindReservation, api.KindResourceGroup:
		s.queue = s.queue.Without(id)
		s.ledger.Release(id)
	default:
	}
}

// index enters an object under its id, its name and its deadline, and returns it as it is kept.
func (s *State) index(object Object) Object {
	s.unindex(object.ID)
	if object.Kind.IsClaim() && object.Claim.Ticket == 0 {
		object.Claim.Ticket = s.lastTicket + 1
	}
	s.lastTicket = max(s.lastTicket, object.Claim.Ticket)
	if object.Claim.State == api.StateGranted {
		object.Claim.Demand = nil
	}

	// Load is Set, but quicker for the highest key, which a new id or a generated name is.
	s.objects.Load(idEntry{object.ID, &object})
	if object.Name != "" { // Another project's claim has no name in a member's copy of the fleet.
		s.names.Load(nameEntryOf(&object))
	}
	if next, has := deadlineOf(&object); has {
		s.deadlines.Set(next)
	}
	if object.Problem != "" {
		entry := api.Unreadable{Kind: object.Kind, ID: object.ID, Name: object.Name, Problem: object.Problem}
		s.unreadable = append(slices.Clip(s.unreadable), entry)
	}
	return object
}

func (s *State) unindex(id string) {
	entry, found := s.objects.Get(idEntry{id: id})
	if !found {
		return
	}
	s.objects.Delete(entry)
	if name, has := s.names.Get(nameEntryOf(entry.object)); has && name.id == id {
		s.names.Delete(name)
	}
	if next, has := deadlineOf(entry.object); has {
		s.deadlines.Delete(next)
	}
	if entry.object.Problem != "" {
		isIt := func(other api.Unreadable) bool { return other.ID == id }
		s.unreadable = slices.DeleteFunc(slices.Clone(s.unreadable), isIt)
	}
}
