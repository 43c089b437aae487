package lease

import (
	"context"
	"fmt"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// Renewer keeps the short lease of a reservation alive, by renewing it four times in each ttl.
type Renewer struct {
	holding holding
	ttl     time.Duration
	// renewedAt is when the request was sent that last created or renewed the lease.
	renewedAt time.Time
	// renewalErr is why the latest renewal failed.
	renewalErr error
}

// NewRenewer tracks a reservation that has just been granted, and whose request was sent at requestedAt.
func NewRenewer(
	ctx context.Context, dibs *client.Client, c claims.Claim, ttl time.Duration, requestedAt time.Time,
) *Renewer {
	r := &Renewer{ttl: ttl, renewedAt: requestedAt}
	r.holding = holding{
		dibs:  dibs,
		claim: c,
		used:  c.Parts()[0].Allocation,
		clock: clockReading{database: c.UpdatedAt, local: requestedAt},
	}
	// The first renewal tells the queue that this is a running job, whose short lease says nothing of its end.
	r.renew(ctx)
	if r.holding.clock.local.Equal(requestedAt) {
		// If the reservation has queued, it was granted long after its request, and the reading above is too early.
		r.holding.rereadClock(ctx)
	}
	return r
}

// State implements [Tracker].
func (r *Renewer) State() State {
	if r.holding.claim.IsPreempted() {
		return r.holding.preemptedState()
	}
	state := State{Deadline: r.holding.deadline(r.ttl)}
	switch {
	case r.holding.lost != nil:
		state.Lost = true
		state.StopReason = r.holding.lost
	case r.renewalErr != nil:
		why := output.Error(r.renewalErr)
		state.StopReason = stoppedError(why)
		state.Warning = fmt.Sprintf(
			"The lease was not renewed. Unless a later try succeeds, the command is stopped at %s. %s",
			output.Time(state.Deadline.Terminate), why)
	case r.endsWithGroup():
		state.StopReason = stoppedError("The lease could not last longer than its resource group. " +
			"Renew the group while the command runs to give it more time.")
	default:
		state.StopReason = stoppedError(
			"No renewal was answered in time. A longer --ttl outlasts a longer pause or outage.")
	}
	return state
}

// endsWithGroup reports whether the lease is shorter than its ttl because the resource group around it ends first.
func (r *Renewer) endsWithGroup() bool {
	c := r.holding.claim
	return c.GroupID() != "" && c.ExpiresAt.Sub(c.UpdatedAt) < r.ttl
}

func (r *Renewer) held() *holding         { return &r.holding }
func (r *Renewer) nextRenewal() time.Time { return r.renewedAt.Add(r.ttl / 4) }
func (r *Renewer) renewalIsDue() bool     { return !time.Now().Before(r.nextRenewal()) }

func (r *Renewer) pause() time.Duration {
	switch {
	case r.holding.claim.IsPreempted():
		return checkInterval
	case r.renewalErr != nil:
		return r.ttl / 20
	default:
		return time.Until(r.nextRenewal())
	}
}

// check renews the lease if that is due and allowed. Otherwise it only reads the claim, to notice a release.
func (r *Renewer) check(ctx context.Context) {
	if r.holding.claim.IsPreempted() || !r.renewalIsDue() {
		_ = r.holding.read(ctx) // a failure shows at the next renewal
		return
	}
	r.renew(ctx)
}

func (r *Renewer) renew(ctx context.Context) {
	before := r.holding.claim
	sentAt := time.Now()
	renewed, err := client.KeepAlive(ctx, r.holding.dibs, before.ID)
	r.renewalErr = err
	if api.HasCode(err, api.Conflict) {
		r.recordConflict(ctx)
		return
	}
	r.holding.record(ctx, claims.Of(renewed), err)
	if err != nil || r.holding.claim.IsPreempted() {
		return
	}
	r.renewedAt = sentAt
	// The time of the update is a new reading of the database's clock, unless the renewal has changed nothing.
	// That happens when someone else has renewed the lease for longer, or the database's clock stands still.
	if renewed.UpdatedAt.After(before.UpdatedAt) {
		r.holding.clock = clockReading{database: renewed.UpdatedAt, local: sentAt}
	} else {
		r.holding.rereadClock(ctx)
	}
}

// recordConflict finds out why a lease can never be renewed again: it has been pre-empted, or it has expired.
func (r *Renewer) recordConflict(ctx context.Context) {
	err := r.holding.read(ctx)
	switch {
	case r.holding.claim.IsPreempted():
	case r.holding.claim.Status == api.Expired:
		r.holding.lose(api.Conflict, "has expired. A longer --ttl outlasts a longer pause or outage.")
	case !api.HasCode(err, api.NotFound):
		r.holding.lose(api.Conflict, "cannot be renewed. "+output.Error(r.renewalErr))
	}
}
