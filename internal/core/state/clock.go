package state

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// ClockReset takes the ledger's clock back to the real time, after a wrong clock has left it ahead.
//
// What is recorded as having happened between To and From is taken to have happened at To, and every deadline that
// was counted from it moves back as far. What has ended is not touched, and nor is a start that a user has named.
//
// This grants nothing twice. No lease moves later, so from the time From on, no more is held than before. Before
// that time, only leases that were running at From hold anything, and those fit together.
type ClockReset struct {
	From, To time.Time
}

// LeaseChange is an event in the history of a granted claim.
type LeaseChange struct {
	At     time.Time
	Action api.Action
	// Window is the claim's window as the event left it.
	Window ledger.Window
}

// Moment is the corrected time of something that has happened. A time that is still to come stays as it is.
func (r ClockReset) Moment(t time.Time) time.Time {
	if t.After(r.To) && !t.After(r.From) {
		return r.To
	}
	return t
}

// Deadline is the corrected time of a deadline that was counted from a moment. A zero deadline stays zero.
func (r ClockReset) Deadline(deadline, countedFrom time.Time) time.Time {
	return movedBack(deadline, countedFrom.Sub(r.Moment(countedFrom)))
}

// Claim gives a live claim its corrected times. The claim must have its demand. The state must have ended all
// that was due at From, and have the corrected times of the claim's group. The history has, in order, the claim's
// changes after To and the last one before those, as far as they are known.
func (r ClockReset) Claim(s *State, object Object, history []LeaseChange) Object {
	claim := &object.Claim
	if !claim.AskBy.IsZero() {
		claim.AskBy = r.To.Add(api.AskWithin)
	}
	if claim.State == api.StatePending {
		lease := claim.Demand.Lease
		waitsToItsEnd := !lease.StartsAt.IsZero() && claim.GivesUpAt.Equal(lease.StartsAt.Add(lease.TTL))
		if !waitsToItsEnd {
			claim.GivesUpAt = r.Deadline(claim.GivesUpAt, claim.AskedAt)
		}
		claim.AskedAt = r.Moment(claim.AskedAt)
		return object
	}
	claim.PreemptedAt = r.Moment(claim.PreemptedAt)
	claim.EndSetAt = r.Moment(claim.EndSetAt)
	if claim.Demand.Lease.StartsAt.After(r.To) {
		return object
	}
	if group, inside := s.GroupWindow(claim.Group); inside {
		r.To = latestOf(r.To, group.Start) // A lease cannot begin before its group does.
	}
	claim.Window = r.window(s, object, history)
	return object
}

// window replays the changes to a lease, each as if it had been made at its corrected time.
func (r ClockReset) window(s *State, claim Object, history []LeaseChange) ledger.Window {
	var was, corrected ledger.Window
	current := LeaseChange{Action: api.ActionUpdated, Window: claim.Claim.Window}
	for _, change := range append(history[:len(history):len(history)], current) {
		window := change.Window
		sameStart := window.Start.Equal(was.Start)
		switch {
		case sameStart && window.End.Equal(was.End):
		case sameStart && change.Action == api.ActionRenewed:
			corrected.End = latestOf(corrected.End, r.Deadline(window.End, change.At))
		case sameStart && change.Action == api.ActionPreempted:
			corrected.End = r.Deadline(window.End, change.At)
			if leastEnd := corrected.Start.Add(s.minRuntimeOf(claim.Project)); !leastEnd.After(window.End) {
				corrected.End = latestOf(corrected.End, leastEnd)
			}
		case sameStart && !window.End.IsZero() && !was.End.IsZero():
			corrected.End = corrected.End.Add(window.End.Sub(was.End)) // An edit of the ttl keeps earlier renewals.
		default:
			corrected.Start = r.Moment(window.Start)
			corrected.End = r.Deadline(window.End, window.Start)
		}
		was = window
	}
	return corrected
}

func (s *State) minRuntimeOf(name string) time.Duration {
	project, found := s.Named(api.KindProject, name)
	if !found {
		return 0
	}
	return project.Limits.MinRuntime
}

func movedBack(t time.Time, by time.Duration) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(-by)
}

func latestOf(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
