package state

import (
	"cmp"
	"iter"
	"time"

	"github.com/tidwall/btree"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Saved is what is stored of a state besides its objects.
type Saved struct {
	// Clock is the time of the last write.
	Clock time.Time
	// Plans are by the id of their waiter. If the map is nil, the queue is planned when it is next served.
	Plans map[string]queue.Plan
	// PastUse is by project.
	PastUse map[string]fairshare.Past
	// NoNotices is not stored. It makes a state that only predicts, and so need give no notices.
	NoNotices bool
}

// New is [Load] with nothing saved.
func New(objects iter.Seq[Object]) *State { return Load(Saved{}, objects) }

// Load makes a state with these objects in it, and checks nothing. An object must come after those that it
// depends on: types before instances, and groups before the reservations inside them.
func Load(saved Saved, objects iter.Seq[Object]) *State {
	s := &State{
		ledger:    ledger.New(),
		settings:  demand.DefaultSettings(),
		clock:     saved.Clock,
		course:    new(course),
		objects:   btree.NewBTreeG(func(a, b idEntry) bool { return a.id < b.id }),
		names:     btree.NewBTreeG(nameEntry.before),
		deadlines: btree.NewBTreeG(deadline.before),

		selfRepairing: btree.NewBTreeG(cmp.Less[string]),
	}
	if !saved.NoNotices {
		s.notices = btree.NewBTreeG(deadline.before)
	}
	// The ledger and the queue take many claims several times faster in one call.
	var granted []ledger.Claim
	var waiters []queue.Waiter
	for object := range objects {
		switch {
		case object.Kind == api.KindSettings:
			s.settings = *s.index(object).Settings
		case object.Claim.State == api.StateGranted:
			granted = append(granted, s.index(object).ledgerClaim())
		case s.hasLostItsGroup(object.Claim):
			object.Claim.GivesUpAt = object.Claim.AskedAt // The next tick drops it.
			s.index(object)
		case object.isInQueue():
			waiters = append(waiters, s.waiterOf(s.index(object)))
		default:
			s.put(object)
		}
	}
	s.ledger.Grant(granted...)
	s.fairShares = fairshare.New(s.settings.UsageHalfLife, saved.PastUse, s.ledger.Claims())
	s.queue.Add(waiters...)
	if saved.Plans != nil {
		s.RestorePlans(saved.Plans)
	}
	return s
}

// RestorePlans gives the waiters the plans that were stored with the events that the state has followed.
func (s *State) RestorePlans(plans map[string]queue.Plan) { s.queue.Restore(plans) }

// KeepPlansOf is RestorePlans for events that have left the plans of an earlier state as they were.
func (s *State) KeepPlansOf(earlier *State) { s.queue.KeepPlansOf(earlier.queue) }

// CaughtUp follows the replay of another process's events. That process has done all that those brought about.
func (s *State) CaughtUp() {
	s.unchecked = hardwareChanges{}
	s.suspects = suspects{}
	for _, maintenance := range s.maintenanceEndedBy(s.clock) {
		s.ledger.RemoveMaintenance(maintenance.ID)
	}
}

// Clock is the time of the latest event.
func (s *State) Clock() time.Time { return s.clock }

// PastUse is what is to be stored of each project's past use.
func (s *State) PastUse() map[string]fairshare.Past { return s.fairShares.Stored() }

// followClockReset forgets the times that a wrong clock has left in the future, and has the queue planned afresh.
func (s *State) followClockReset() {
	past := s.PastUse()
	for project, use := range past {
		use.AsOf = min(use.AsOf, s.clock.UnixMicro())
		past[project] = use
	}
	s.fairShares = fairshare.New(s.settings.UsageHalfLife, past, s.ledger.Claims())
	for object := range s.all() {
		if object.Kind == api.KindMaintenance {
			s.putMaintenance(*object) // It may have seemed to be over.
		}
	}
	s.suspects = suspects{} // Corrected times are no change to the hardware.
	s.queue.Restore(nil)
	s.queue.NoteEverything()
}
