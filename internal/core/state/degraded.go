package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Nothing stores which problems a claim has been told of. A problem is new if the claim has it after some events and
// did not have it before them, and only the claims that those events touch are compared.

// suspects has the objects whose changes may have given claims new problems, and the state before those changes.
type suspects struct {
	before *State
	latest *suspect
}

// suspect is an item of a linked list that never changes, so that clones can share it.
type suspect struct {
	id      string
	earlier *suspect
}

// noteSuspect notes an event that is about to be applied, if it can give a claim a problem.
// Nothing is granted or renewed onto hardware that has one.
func (s *State) noteSuspect(event Event) {
	kind, action := event.Object.Kind, event.Action
	var isSuspect bool
	switch kind {
	case api.KindResourceInstance:
		isSuspect = action == api.ActionUpdated || action == api.ActionDown || action == api.ActionCleaning
	case api.KindMaintenance:
		isSuspect = action != api.ActionDeleted
	case api.KindResourceType, api.KindReservation, api.KindResourceGroup:
		isSuspect = action == api.ActionUpdated
	default:
	}
	if !isSuspect || !s.givesNotices() {
		return
	}
	if s.suspects.before == nil {
		s.suspects.before = s.Clone()
	}
	s.suspects.latest = &suspect{id: event.Object.ID, earlier: s.suspects.latest}
}

// suspectObjects lists the suspects that still exist, each once.
func (s *State) suspectObjects() []Object {
	var objects []Object
	seen := map[string]bool{}
	for next := s.suspects.latest; next != nil; next = next.earlier {
		if object, exists := s.Get(next.id); exists && !seen[next.id] {
			objects = append(objects, object)
		}
		seen[next.id] = true
	}
	return objects
}

// DemandsToCheck lists the ids of the claims whose demands [State.GiveNotices] needs, because an instance that they
// hold has other attributes. The state does not keep the demands of most granted claims.
func (s *State) DemandsToCheck() []string {
	ids := map[string]bool{}
	for _, object := range s.suspectObjects() {
		for _, id := range s.holdersOf(s.withOtherValues(object)) {
			if claim, _ := s.Get(id); claim.Claim.Demand == nil {
				ids[id] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

// withOtherValues lists the instances whose attributes a suspect has changed, if it is an instance or a type.
func (s *State) withOtherValues(object Object) []string {
	var names []string
	switch object.Kind {
	case api.KindResourceInstance:
		names = []string{object.Name}
	case api.KindResourceType:
		names = s.ledger.InstancesOf(object.Name)
	default:
	}
	var changed []string
	for _, name := range names {
		instance, _ := s.Named(api.KindResourceInstance, name)
		old, existed := s.suspects.before.Get(instance.ID)
		if existed && !s.suspects.before.ledger.State(old.Name).Node.HasValuesOf(s.ledger.State(name).Node) {
			changed = append(changed, name)
		}
	}
	return changed
}

func (s *State) holdersOf(instances []string) []string {
	var ids []string
	for _, name := range instances {
		ids = append(ids, s.ledger.HoldersOf(name)...)
	}
	return ids
}

// claimsTouchedBy lists the ids of the claims to which a suspect may have given a problem. An id may repeat.
func (s *State) claimsTouchedBy(object Object) []string {
	switch object.Kind {
	case api.KindResourceInstance:
		return s.ledger.HoldersOf(object.Name)
	case api.KindResourceType:
		return s.holdersOf(s.withOtherValues(object))
	case api.KindMaintenance:
		var ids []string
		if closure := s.ledger.Maintenance(object.ID); closure != nil {
			for _, claim := range s.ledger.ClaimsOn(s.ledger.ClosedBy(closure), closure.Span()) {
				ids = append(ids, claim.ID)
			}
		}
		return ids
	default:
		return append(slices.Clip(s.ledger.Inside(object.ID)), object.ID)
	}
}

// noticeNewDefects gives a notice to each claim that has gained a problem from the suspects, the oldest first.
// It applies the events, and returns them.
func (s *State) noticeNewDefects(now time.Time, demands map[string]*demand.Demand) []Event {
	var ids []string
	for _, object := range s.suspectObjects() {
		ids = append(ids, s.claimsTouchedBy(object)...)
	}
	slices.Sort(ids)
	before := s.suspects.before
	s.suspects = suspects{}

	var events []Event
	for _, id := range slices.Compact(ids) {
		claim, _ := s.Get(id)
		wanted := cmp.Or(claim.Claim.Demand, demands[id])
		defects := s.ledger.Defects(s.ledger.Claim(id), wanted, now)
		if len(defects) == 0 {
			continue
		}
		known := before.problemsOf(before.ledger.Defects(before.ledger.Claim(id), wanted, now))
		if gained := s.withoutProblems(defects, known); len(gained) > 0 {
			events = append(events, degradedNotice(claim, gained, now))
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int {
		return cmp.Compare(a.Object.Claim.Ticket, b.Object.Claim.Ticket)
	})
	s.Apply(events...)
	return events
}

// problem identifies what is wrong for as long as it stays, through a rename, a new reason or an edit of the claim.
type problem struct {
	instanceID string
	cause      api.ProblemCause
	// card is zero unless a single card is down or drained, and maintenanceID is empty unless that is the cause.
	card          api.CardRef
	maintenanceID string
}

// problemOfInstance is the problem of a defect, with no regard to its cards or its maintenance.
func (s *State) problemOfInstance(defect ledger.Defect) problem {
	instance, _ := s.Named(api.KindResourceInstance, defect.Node.Name)
	return problem{instanceID: instance.ID, cause: defect.Cause}
}

func (p problem) withCard(card *demand.Card) problem {
	p.card = api.CardRef{Class: card.Class, Index: card.Index}
	return p
}

func (p problem) withMaintenance(closure *ledger.Claim) problem {
	p.maintenanceID = closure.ID
	return p
}

func (s *State) problemsOf(defects []ledger.Defect) map[problem]bool {
	problems := map[problem]bool{}
	for _, defect := range defects {
		whole := s.problemOfInstance(defect)
		for _, card := range defect.Cards {
			problems[whole.withCard(card)] = true
		}
		for _, closure := range defect.Maintenance {
			problems[whole.withMaintenance(closure)] = true
		}
		if defect.Cards == nil && defect.Maintenance == nil {
			problems[whole] = true
		}
	}
	return problems
}

// withoutProblems narrows defects to what is not among some problems. A problem of a whole instance covers its cards.
func (s *State) withoutProblems(defects []ledger.Defect, known map[problem]bool) []ledger.Defect {
	var rest []ledger.Defect
	for _, defect := range defects {
		whole := s.problemOfInstance(defect)
		isWhole := defect.Cards == nil && defect.Maintenance == nil
		defect.Cards = slices.DeleteFunc(defect.Cards, func(card *demand.Card) bool {
			return known[whole.withCard(card)]
		})
		defect.Maintenance = slices.DeleteFunc(defect.Maintenance, func(closure *ledger.Claim) bool {
			return known[whole.withMaintenance(closure)]
		})
		if !known[whole] && (isWhole || len(defect.Cards)+len(defect.Maintenance) > 0) {
			rest = append(rest, defect)
		}
	}
	return rest
}

// awaitsCleaning reports whether a claim would be degraded by an uncleaned instance if it began now.
func (s *State) awaitsCleaning(claim Claim) bool {
	return slices.ContainsFunc(claim.Holds, func(hold api.Hold) bool {
		node := s.ledger.State(hold.Instance)
		return node != nil && node.Node.Cleaning() != nil && !node.Node.StayedOn(&ledger.Claim{During: claim.Window})
	})
}

// startsUncleanedNotice is the notice, if any, of a booking that begins on instances which have not been cleaned.
// That is the one problem that time alone brings.
func (s *State) startsUncleanedNotice(booking Object, now time.Time) []Event {
	defects := s.ledger.Defects(s.ledger.Claim(booking.ID), nil, now)
	defects = slices.DeleteFunc(defects, func(defect ledger.Defect) bool { return defect.Cause != api.CauseCleaning })
	if len(defects) == 0 {
		return nil
	}
	return []Event{degradedNotice(booking, defects, now)}
}

func degradedNotice(claim Object, defects []ledger.Defect, now time.Time) Event {
	return Event{Action: api.ActionDegraded, At: now, Object: claim, Reason: explain.Degraded(defects), Automatic: true}
}
