package state

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// A notice is an event that tells of something about a claim: [api.ActionExpiring] or [api.ActionDegraded]. It
// changes nothing that a decision depends on. So the times of notices are kept apart from the deadlines, and the
// queue is not served at them.

// GiveNotices gives the notices that the events of a command have brought about. Call it after applying those, and
// before [State.Serve]. The demands are by id, for the claims that [State.DemandsToCheck] lists.
// It applies its own events, and returns them.
func (s *State) GiveNotices(now time.Time, demands map[string]*demand.Demand) []Event {
	events := s.noticeNewDefects(now, demands)
	return append(events, s.noticesDueBy(now)...)
}

// HasNoticesDue reports whether [State.Tick] would give a notice.
func (s *State) HasNoticesDue(now time.Time) bool { return Reached(s.nextNotice(), now) }

// noticesDueBy gives, in order, the notices that time alone has brought. It applies the events, and returns them.
func (s *State) noticesDueBy(now time.Time) []Event {
	var events []Event
	for s.HasNoticesDue(now) {
		events = append(events, s.giveNextNotice()...)
	}
	return events
}

// stopNotices makes a private copy of the state give no more notices, and spend no time on them.
func (s *State) stopNotices() {
	s.notices = nil
	s.suspects = suspects{}
}

func (s *State) givesNotices() bool { return s.notices != nil }

// nextNotice is when time alone next brings a notice, or zero for never.
func (s *State) nextNotice() time.Time {
	if !s.givesNotices() {
		return time.Time{}
	}
	first, _ := s.notices.Min()
	return first.at
}

// giveNextNotice gives the notice that is due first, at its own time. That time may have been past already when it
// was set, by a longer expiry_notice or by an upgrade. The notice then has the time of the latest event.
func (s *State) giveNextNotice() []Event {
	first, _ := s.notices.Min()
	claim, _ := s.Get(first.id)
	at := latestOf(first.at, s.clock)

	var events []Event
	if lease := s.leaseOf(&claim); first.at.Equal(lease.start) {
		events = s.startsUncleanedNotice(claim, at)
	} else if at.Before(lease.end) {
		events = []Event{expiringNotice(claim, lease, at)}
	}
	if events == nil {
		s.setNoticeTime(first.id, time.Time{})
	}
	s.Apply(events...)
	return events
}

// putNotice follows a notice.
func (s *State) putNotice(event Event) {
	if claim, found := s.Get(event.Object.ID); found {
		claim.Claim.NoticedEnd = event.Object.Claim.NoticedEnd
		s.index(claim)
	}
}

// noticeTimeOf is when time alone next brings an object a notice, or zero for never.
// An expiring notice always comes after the start of the lease, so the time also says which notice it is.
func (s *State) noticeTimeOf(object *Object) time.Time {
	if !s.givesNotices() || object.Claim.State != api.StateGranted {
		return time.Time{}
	}
	lease := s.leaseOf(object)
	if lease.start.After(s.clock) && s.awaitsCleaning(object.Claim) {
		return lease.start
	}
	return s.expiringTime(object, lease)
}

// rescheduleNotices works out the next notice of some claims again, after a change to something else.
func (s *State) rescheduleNotices(ids []string) {
	for _, id := range ids {
		if claim, found := s.Get(id); found {
			s.setNoticeTime(id, s.noticeTimeOf(&claim))
		}
	}
}

// rescheduleAfter follows an event that has been applied, and that may have moved the notices of other objects.
func (s *State) rescheduleAfter(event Event) {
	if !s.givesNotices() {
		return
	}
	switch {
	case event.Action == api.ActionCleaning, event.Action == api.ActionReady,
		event.Action == api.ActionUpdated && event.Object.Kind == api.KindResourceInstance: // It may be a rename.
		s.rescheduleNotices(s.ledger.HoldersOf(event.Object.Name))
	case event.Object.Kind == api.KindResourceGroup:
		s.rescheduleNotices(s.ledger.Inside(event.Object.ID))
	case event.Action == api.ActionReset:
		s.rescheduleProject("")
	}
}

// rescheduleProject is rescheduleNotices for the claims of a project or, with no name, of all projects.
func (s *State) rescheduleProject(name string) {
	var ids []string
	for claim := range s.ledger.Claims() {
		if name == "" || claim.Project == name {
			ids = append(ids, claim.ID)
		}
	}
	s.rescheduleNotices(ids)
}

// setNoticeTime changes the time of an object's next notice. Zero is never.
func (s *State) setNoticeTime(id string, at time.Time) {
	entry, _ := s.objects.Get(idEntry{id: id})
	if entry.noticeAt == microsOf(at) {
		return
	}
	s.unindexNotice(entry)
	entry.noticeAt = microsOf(at)
	s.objects.Set(entry)
	s.indexNotice(entry)
}

func (s *State) indexNotice(entry idEntry) {
	if s.givesNotices() && entry.noticeAt != 0 {
		s.notices.Set(deadline{time.UnixMicro(entry.noticeAt).UTC(), entry.id})
	}
}

func (s *State) unindexNotice(entry idEntry) {
	if s.givesNotices() && entry.noticeAt != 0 {
		s.notices.Delete(deadline{time.UnixMicro(entry.noticeAt), entry.id})
	}
}

// microsOf is 0 for the zero time.
func microsOf(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}
