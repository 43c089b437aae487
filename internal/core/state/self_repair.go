package state

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// hardwareChanges says where hardware may have come free or been degraded.
type hardwareChanges struct {
	anywhere bool
	// instances is only appended to after a clip, so that clones can share it.
	instances []string
}

func (c hardwareChanges) isEmpty() bool { return !c.anywhere && len(c.instances) == 0 }

// noteForRepairs notes what an event means for the bookings that repair themselves. before is the event's claim as
// the ledger had it, if any.
func (s *State) noteForRepairs(event Event, before *ledger.Claim) {
	if s.selfRepairing.Len() == 0 || event.Action == api.ActionRenewed || event.Action == api.ActionJanitor {
		return
	}
	instances := slices.Clip(s.unchecked.instances)
	switch kind := event.Object.Kind; {
	case kind == api.KindResourceInstance:
		instances = append(instances, event.Object.Name)
	case kind == api.KindResourceType, kind == api.KindMaintenance, kind == api.KindProject:
		s.unchecked.anywhere = true
	case before != nil:
		for i := range before.Holds {
			instances = append(instances, before.Holds[i].Instance)
		}
	}
	s.unchecked.instances = instances
}

// repairBookings repairs each booking that repairs itself, has not begun, and for which the latest changes have
// made that necessary or possible. The oldest goes first. It applies the events, and returns them.
func (s *State) repairBookings(now time.Time) []Event {
	var all []Event
	// One repair may free what another needs. Each makes a booking healthy, so this comes to an end.
	for !s.unchecked.isEmpty() {
		changes := s.unchecked
		s.unchecked = hardwareChanges{}
		for _, id := range s.selfRepairing.Items() {
			events := happeningAt(now, s.repairBooking(id, changes, now))
			s.Apply(events...)
			all = append(all, events...)
		}
	}
	return all
}

func (s *State) repairBooking(id string, changes hardwareChanges, now time.Time) []Event {
	booking, _ := s.Get(id)
	claim := booking.Claim
	if !claim.Window.Start.After(now) || !claim.PreemptedAt.IsZero() {
		return nil
	}
	request := s.changeRequestFor(booking, booking, claim.Window, Context{Now: now})
	defects := s.defectsOf(request, nil)
	if len(defects) == 0 {
		return nil
	}
	among, mayHelp := s.changedNodes(changes, booking)
	if !mayHelp {
		return nil
	}

	request = s.asRepair(request, defects)
	holds := s.QueueAt(now).PlaceRepair(request, among)
	if holds == nil || s.verify(request, holds) != nil {
		return nil
	}
	events, _ := s.repairEvents(booking, request, holds) // If it fails, the booking stays degraded and says so.
	for i := range events {
		events[i].Automatic = true
	}
	return events
}

// changedNodes lists the nodes that must have room if some changes are to let a booking be repaired. It lists none
// if any node may do, and reports false if no node can.
func (s *State) changedNodes(changes hardwareChanges, booking Object) (ledger.Scope, bool) {
	isChanged := func(h api.Hold) bool { return slices.Contains(changes.instances, h.Instance) }
	if changes.anywhere || booking.Claim.Group != "" || slices.ContainsFunc(booking.Claim.Holds, isChanged) {
		return nil, true
	}
	var nodes ledger.Scope
	for _, name := range changes.instances {
		if node := s.ledger.State(name); node != nil {
			nodes = append(nodes, node.Cleaned())
		}
	}
	return nodes, nodes != nil
}
