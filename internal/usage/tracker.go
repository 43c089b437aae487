package usage

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Change is an event of a claim that is or was granted, or the event of a reset of the clock.
// A reservation inside a group has none, because its group's usage includes its hardware.
type Change struct {
	At     time.Time
	Action api.Action

	// The fields below have the claim as the event left it.
	ID, Project, Owner string
	State              api.ClaimState
	StartsAt, EndsAt   time.Time
	// Body is nil if the event kept the body that the claim had.
	Body *Body
}

// Lease is the part of a granted claim's usage that is in no [Span] yet.
type Lease struct {
	Holding Holding `json:"holding"`
	// Start and End are the claim's own.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Since is when the claim got this holding and this start. Nothing before it counts, so a start in the past
	// adds no usage, and a take-over or an edit counts no time twice.
	Since int64 `json:"since"`
}

// Until is the lease's usage up to a time. The span's To is not after its From if there has been none.
func (l Lease) Until(now int64) Span {
	return Span{Holding: l.Holding, From: max(l.Start, l.Since), To: min(l.End, now)}
}

// Tracker turns changes into spans.
type Tracker struct {
	// Leases is by the id of the claim. Before a change is applied, it must have any lease of that claim, and before a
	// reset of the clock, every lease.
	Leases map[string]Lease
	// Ended has the spans that the changes have ended.
	Ended []Span
	// ResetTo is the earliest time that the changes have set the clock back to, or else [Never].
	// The spans that had ended before those changes count only until then.
	ResetTo int64
}

// NewTracker returns a tracker that starts from some leases, and changes their map.
func NewTracker(leases map[string]Lease) *Tracker {
	return &Tracker{Leases: leases, ResetTo: Never}
}

// Apply follows one change. Changes come in the order of the event log.
func (t *Tracker) Apply(change Change) {
	if change.Action == api.ActionReset {
		t.resetClock(change.At.UnixMicro())
		return
	}
	_, known := t.Leases[change.ID]
	hadExpired := change.State == api.StateExpired && change.Action != api.ActionExpired
	if !known && change.Body != nil && !hadExpired {
		t.Leases[change.ID] = firstLease(change)
	}

	if change.Action == api.ActionDeleted || change.Action == api.ActionExpired {
		t.End(change.ID, change.At)
	} else if known {
		t.update(change)
	}
}

// End ends any lease of a claim at a time, or at the lease's own end if that is sooner.
func (t *Tracker) End(id string, at time.Time) {
	lease, known := t.Leases[id]
	if !known {
		return
	}
	delete(t.Leases, id)
	if span := lease.Until(at.UnixMicro()); span.From < span.To && len(span.Holding.Hardware) > 0 {
		t.Ended = append(t.Ended, span)
	}
}

// firstLease is the lease of a claim that is met for the first time. Unless that is at its grant, the earlier events
// were pruned before usage was recorded, and the claim is taken to have held the same from its start.
func firstLease(change Change) Lease {
	lease := leaseAfter(change, Holding{})
	if change.Action != api.ActionCreated && change.Action != api.ActionGranted {
		lease.Since = change.Body.CreatedAt.UnixMicro()
	}
	return lease
}

// update follows a change that the claim outlives. If only its end has moved, as in a renewal, its lease goes on.
func (t *Tracker) update(change Change) {
	before := t.Leases[change.ID]
	after := leaseAfter(change, before.Holding)
	if after.Start == before.Start && after.Holding.equal(before.Holding) {
		after.Since = before.Since
	} else {
		t.End(change.ID, change.At)
	}
	t.Leases[change.ID] = after
}

// leaseAfter is the lease that begins with a change, given what the claim held before.
func leaseAfter(change Change, holding Holding) Lease {
	holding.Project = change.Project
	holding.Owner = change.Owner
	if change.Body != nil {
		holding.Labels = change.Body.Labels
		holding.Hardware = change.Body.Hardware
	}
	lease := Lease{Holding: holding, Start: change.StartsAt.UnixMicro(), End: Never, Since: change.At.UnixMicro()}
	if !change.EndsAt.IsZero() {
		lease.End = change.EndsAt.UnixMicro()
	}
	return lease
}

// resetClock takes whatever is recorded as having happened after a time to have happened then.
func (t *Tracker) resetClock(to int64) {
	t.ResetTo = min(t.ResetTo, to)
	for i := range t.Ended {
		t.Ended[i].To = min(t.Ended[i].To, to)
	}
	for id, lease := range t.Leases {
		lease.Since = min(lease.Since, to)
		t.Leases[id] = lease
	}
}
