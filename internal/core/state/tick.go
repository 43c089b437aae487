package state

import (
	"cmp"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// deadline is when time alone next changes a claim: it expires, gives up, or is dropped for not being polled.
type deadline struct {
	at time.Time
	id string
}

func (a deadline) before(b deadline) bool {
	if !a.at.Equal(b.at) {
		return a.at.Before(b.at)
	}
	return a.id < b.id
}

// deadlineOf is the earlier of a claim's end and its AskBy. It reports false if the claim has neither.
func deadlineOf(object *Object) (deadline, bool) {
	at := object.Claim.end()
	askBy := object.Claim.AskBy
	if at.IsZero() || Reached(askBy, at) {
		at = askBy
	}
	return deadline{at, object.ID}, !at.IsZero()
}

// end is when a granted claim expires or a pending one gives up, or zero for never.
func (c Claim) end() time.Time {
	if c.State == api.StatePending {
		return c.GivesUpAt
	}
	return c.Window.End
}

// HasDue reports whether [State.Tick] would do more than give notices.
func (s *State) HasDue(now time.Time) bool { return Reached(s.nextDeadline(), now) || s.HasChanges() }

// HasChanges reports whether events have been applied since the last [State.Serve] that give it something to do.
func (s *State) HasChanges() bool { return s.queue.HasChanges() || !s.unchecked.isEmpty() }

// nextDeadline is when time alone next brings anything but a notice, or zero for never.
func (s *State) nextDeadline() time.Time {
	first, _ := s.deadlines.Min()
	next := earliestOf(first.at, s.queue.NextStart())
	if maintenance := s.ledger.AllMaintenance(); len(maintenance) > 0 {
		next = earliestOf(next, maintenance[0].During.End)
	}
	return next
}

// earliestOf takes a zero time for never.
func earliestOf(a, b time.Time) time.Time {
	if a.IsZero() || Reached(b, a) {
		return b
	}
	return a
}

// Unasked lists the ids of the claims that [State.Tick] would drop because nobody has polled them.
// Polling makes no event, so a caller that shares its database with others must first read their AskBy again.
func (s *State) Unasked(now time.Time) []string {
	var ids []string
	s.deadlines.Scan(func(next deadline) bool {
		if !Reached(next.at, now) {
			return false
		}
		if claim, _ := s.Get(next.id); Reached(claim.Claim.AskBy, now) {
			ids = append(ids, next.id)
		}
		return true
	})
	return ids
}

// SetAskBy changes when a claim is dropped if nobody polls it. Zero is never.
func (s *State) SetAskBy(id string, askBy time.Time) {
	if claim, found := s.Get(id); found {
		claim.Claim.AskBy = askBy
		s.index(claim)
	}
}

// Tick brings about all that is due by now. Leases and waits end, notices are given and waiters are granted, each
// at its own time and in order, so the result is the same however often Tick is called.
// It applies the events, and returns them.
func (s *State) Tick(now time.Time) []Event {
	var events []Event
	for next := s.nextDeadline(); Reached(next, now); next = s.nextDeadline() {
		events = append(events, s.noticesDueBy(next)...)
		events = append(events, s.advanceTo(next)...)
	}
	events = append(events, s.noticesDueBy(now)...)
	if s.HasChanges() {
		events = append(events, s.Serve(now)...)
	}
	return events
}

// advanceTo ends what is due at the next deadline, and then serves the queue at that time.
func (s *State) advanceTo(deadline time.Time) []Event {
	at := deadline
	if s.clock.After(at) { // A database in format 1 may have been written to since.
		at = s.clock
	}
	s.endMaintenance(at)
	events := s.endDue(at)
	return append(events, s.Serve(at)...)
}

func (s *State) endDue(at time.Time) []Event {
	var all []Event
	for first, has := s.deadlines.Min(); has && Reached(first.at, at); first, has = s.deadlines.Min() {
		claim, _ := s.Get(first.id)
		events := happeningAt(at, s.endClaim(claim, at))
		s.Apply(events...)
		all = append(all, events...)
	}
	return all
}

// endClaim gives the events that end a claim whose deadline has come, after those of whatever is inside it.
func (s *State) endClaim(claim Object, now time.Time) []Event {
	const groupEnded = "Its resource group ended."
	endedAt := claim.Claim.Window.End
	last := expiry(claim, endedAt)
	switch {
	case s.hasLostItsGroup(claim.Claim):
		last, endedAt = dropped(claim, groupEnded), now
	case Reached(claim.Claim.AskBy, now):
		last, endedAt = dropped(claim, "Its client stopped asking after it."), now
	case claim.Claim.State == api.StatePending:
		last, endedAt = dropped(claim, "Its wait ran out."), now
	}
	events := s.dropWaitersInside(claim, groupEnded)
	for _, id := range s.ledger.Inside(claim.ID) {
		inner, _ := s.Get(id)
		inner.Claim.PreemptedAt = cmp.Or(inner.Claim.PreemptedAt, claim.Claim.PreemptedAt)
		events = append(events, expiry(inner, endedAt))
	}
	return s.withCleaning(append(events, last), now)
}

// expiry ends a lease at a time. The claim stays in the database as a record, with its allocations.
func expiry(claim Object, at time.Time) Event {
	claim.Claim.State = api.StateExpired
	claim.Claim.Holds = nil
	claim.Claim.AskBy = time.Time{}
	claim.Claim.Window.End = at
	if claim.Claim.Window.Start.After(at) { // Its group ended before it began.
		claim.Claim.Window.Start = at
	}
	return Event{Action: api.ActionExpired, Object: claim, Automatic: true}
}

func dropped(claim Object, reason string) Event {
	return Event{Action: api.ActionDeleted, Object: claim, Reason: reason, Automatic: true}
}
