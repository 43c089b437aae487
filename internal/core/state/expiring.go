package state

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// heldLease is the time for which a granted claim really has its hardware. Inside a group, that is only while the
// group has it too.
type heldLease struct {
	start, end time.Time
	// endSetAt and keptAlive are those of the group if endsWithGroup is set, and otherwise the claim's own.
	endSetAt      time.Time
	keptAlive     bool
	endsWithGroup bool
	preempted     bool
}

func (s *State) leaseOf(object *Object) heldLease {
	claim := &object.Claim
	lease := heldLease{
		start: claim.Window.Start, end: claim.Window.End, endSetAt: claim.EndSetAt,
		keptAlive: claim.KeptAlive, preempted: !claim.PreemptedAt.IsZero(),
	}
	window, isInside := s.GroupWindow(claim.Group)
	if !isInside {
		return lease
	}
	group, _ := s.Get(claim.Group)
	lease.start = latestOf(lease.start, window.Start)
	lease.preempted = lease.preempted || !group.Claim.PreemptedAt.IsZero()
	if !window.End.IsZero() && (lease.end.IsZero() || window.End.Before(lease.end)) {
		lease.end = window.End
		lease.endSetAt = group.Claim.EndSetAt
		lease.keptAlive = group.Claim.KeptAlive
		lease.endsWithGroup = true
	}
	return lease
}

// expiringTime is when a claim is told that its lease ends soon, or zero for never.
//
// That is its project's expiry_notice before the end. If the lease had no more than that left when it got its end or
// began, the notice comes halfway through what was left. A running job renews long before halfway, so it is never
// told sooner than that.
func (s *State) expiringTime(object *Object, lease heldLease) time.Time {
	if lease.end.IsZero() || lease.preempted || lease.end.Equal(object.Claim.NoticedEnd) {
		return time.Time{}
	}
	notice := policy{s}.Terms(object.Project).ExpiryNotice
	left := lease.end.Sub(latestOf(lease.start, lease.endSetAt))
	if left <= notice || lease.keptAlive {
		notice = min(notice, left/2)
	}
	notice = notice.Truncate(time.Microsecond) // The database keeps no finer times.
	if notice <= 0 {
		return time.Time{}
	}
	return lease.end.Add(-notice)
}

func expiringNotice(claim Object, lease heldLease, at time.Time) Event {
	subject := "Its lease"
	if lease.endsWithGroup {
		subject = "The lease of its resource group"
	}
	reason := subject + " ends in " + spell.Duration(lease.end.Sub(at)) + ", at " + spell.Time(lease.end) + "."
	claim.Claim.NoticedEnd = lease.end
	return Event{Action: api.ActionExpiring, At: at, Object: claim, Reason: reason, Automatic: true}
}

// withEnd is a claim whose lease has been given an end, which may be the one that it had, or zero for none.
func withEnd(claim Object, end, now time.Time) Object {
	if !end.Equal(claim.Claim.Window.End) {
		claim.Claim.EndSetAt = now
	}
	claim.Claim.Window.End = end
	return claim
}
