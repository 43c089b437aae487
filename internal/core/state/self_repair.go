package state

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
)

// maxFailedRetries bounds the searches in vain that one change may cause for bookings which were degraded before
// it. Without a bound, many bookings that cannot be repaired would each add a search to every release.
const maxFailedRetries = 8

// hardwareChanges says what may have degraded a booking, or made room for its repair.
// Its lists are only appended to after a clip, so that clones can share them.
type hardwareChanges struct {
	// anywhere is set if any instance may have changed.
	anywhere bool
	// changed has the instances that are not what they were, and freed those on which something has ended.
	changed, freed []string
	// edited has the ids of the claims, and projects the names of the projects, that have been edited.
	edited, projects []string
}

func (c hardwareChanges) isEmpty() bool {
	return !c.anywhere && len(c.changed)+len(c.freed)+len(c.edited)+len(c.projects) == 0
}

// touch reports whether the changes are about a booking itself, so that any node may now serve its repair.
func (c hardwareChanges) touch(booking Object) bool {
	isChanged := func(h api.Hold) bool { return slices.Contains(c.changed, h.Instance) }
	return c.anywhere || slices.ContainsFunc(booking.Claim.Holds, isChanged) ||
		slices.Contains(c.edited, booking.ID) || slices.Contains(c.projects, booking.Project)
}

// noteForRepairs notes what an event that is about to be applied means for the bookings that repair themselves.
func (s *State) noteForRepairs(event Event) {
	object, c := event.Object, &s.unchecked
	anyRepairs := s.selfRepairing.Len() > 0 || object.Claim.RepairsItself
	if !anyRepairs || event.Action == api.ActionRenewed || event.Action == api.ActionJanitor {
		return
	}
	switch object.Kind {
	case api.KindResourceType, api.KindMaintenance:
		c.anywhere = true
	case api.KindResourceInstance:
		c.changed = append(slices.Clip(c.changed), object.Name)
	case api.KindProject:
		c.projects = append(slices.Clip(c.projects), object.Name)
	default:
	}
	if object.Claim.RepairsItself && (event.Action == api.ActionCreated || event.Action == api.ActionUpdated) {
		c.edited = append(slices.Clip(c.edited), object.ID)
	}

	givenUp := s.ledger.HoldsOf(object.ID)
	if plan := s.queue.Plan(object.ID); plan != nil {
		givenUp = plan.Holds
	}
	c.freed = slices.Clip(c.freed)
	for i := range givenUp {
		c.freed = append(c.freed, givenUp[i].Instance)
	}
}

// repairBookings repairs each booking that repairs itself, has not begun, and for which the latest changes have
// made that necessary or possible. The oldest goes first. It applies the events, and returns them.
func (s *State) repairBookings(now time.Time) []Event {
	var all []Event
	failedRetries := 0
	// One repair may free what another needs. Each makes a booking healthy, so this comes to an end.
	for !s.unchecked.isEmpty() {
		changes := s.unchecked
		s.unchecked = hardwareChanges{}
		opened := slices.Concat(changes.changed, changes.freed)
		for _, id := range s.selfRepairing.Items() {
			booking, _ := s.Get(id)
			isRetry := !changes.touch(booking)
			if isRetry && failedRetries == maxFailedRetries {
				continue
			}
			request, isDegraded := s.selfRepairOf(booking, now)
			if !isDegraded || !scheduler.MayRepairOn(s.nodesToTry(isRetry, opened), request, booking.Claim.Holds) {
				continue
			}
			events := happeningAt(now, s.repairBooking(booking, request))
			if events == nil && isRetry {
				failedRetries++
			}
			s.Apply(events...)
			all = append(all, events...)
		}
	}
	return all
}

// selfRepairOf is the request that repairs a booking. It reports false if the booking is healthy or may not move.
func (s *State) selfRepairOf(booking Object, now time.Time) (ledger.Request, bool) {
	claim := booking.Claim
	if !claim.Window.Start.After(now) || !claim.PreemptedAt.IsZero() {
		return ledger.Request{}, false
	}
	request := s.changeRequestFor(booking, booking, claim.Window, Context{Now: now})
	defects := s.defectsOf(request, nil)
	if len(defects) == 0 {
		return ledger.Request{}, false
	}
	return s.asRepair(request, defects), true
}

// nodesToTry is the nodes of which a repair must use one: for a retry those that have been opened, and otherwise all.
func (s *State) nodesToTry(isRetry bool, opened []string) ledger.Scope {
	if !isRetry {
		return s.ledger.Nodes()
	}
	var nodes ledger.Scope
	for _, name := range opened {
		if node := s.ledger.State(name); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// repairBooking gives no events if the repair fails. The booking then stays degraded, and says so.
func (s *State) repairBooking(booking Object, request ledger.Request) []Event {
	holds := s.QueueAt(request.Now).PlaceRepair(request)
	if holds == nil || s.verify(request, holds) != nil {
		return nil
	}
	events, _ := s.repairEvents(booking, request, holds)
	for i := range events {
		events[i].Automatic = true
	}
	return events
}
