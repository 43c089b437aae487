package job

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/target"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/supervise"
)

// Held is a claim that the user holds, and how to use it.
type Held struct {
	Claim claims.Claim
	// Part, if not nil, narrows the claim to the request with this name, or the bundle with this index.
	Part *string
	// Wait, if not nil, is a duration that limits the wait for the claim to begin.
	Wait *string
}

// RunInClaim runs the job in a held claim once that has begun, and leaves the claim held.
func (j *Job) RunInClaim(ctx context.Context, held Held) error {
	begun, grant, err := j.awaitGrantIn(ctx, held)
	if err != nil {
		return err
	}
	if begun.IsGroup() {
		if err := target.CheckNotCarved(ctx, j.Dibs, begun, grant.Allocation); err != nil {
			return err
		}
	}
	signals, stop := supervise.Signals()
	defer stop()
	return j.runWithoutRenewing(ctx, begun, grant, signals)
}

// RunInsideGroup runs the job in a reservation of its own, which is carved out of a held resource group.
func (j *Job) RunInsideGroup(ctx context.Context, held Held, request Request) error {
	group, grant, err := j.awaitGrantIn(ctx, held)
	if err != nil {
		return err
	}
	request.Reservation.ResourceGroup = &group.ID
	if held.Part != nil {
		index, _ := strconv.ParseInt(*held.Part, 10, 64) // the group has this part, and its parts are named by number
		request.Reservation.Requests[0].BundleIndex = &index
	}
	return j.reserveRunRelease(ctx, request, []api.Selector{{Instance: &grant.Instance.Name}})
}

// awaitGrantIn waits until a held claim has begun, and chooses what the job gets of it.
// If the wait ends early, the claim stays in the queue, or booked.
func (j *Job) awaitGrantIn(ctx context.Context, held Held) (claims.Claim, target.Grant, error) {
	if held.Claim.Status == api.Scheduled {
		// A booking's hardware is known already, so nobody has to wait to learn that it is elsewhere.
		if _, err := j.Host.GrantOf(ctx, held.Claim, held.Part); err != nil {
			return claims.Claim{}, target.Grant{}, err
		}
	}
	begun, err := j.awaitBeginningWithin(ctx, held.Claim, held.Wait)
	if err != nil {
		return claims.Claim{}, target.Grant{}, err
	}
	grant, err := j.Host.GrantOf(ctx, begun, held.Part)
	return begun, grant, err
}

// awaitBeginningWithin returns a claim once it is active. It waits for no longer than --wait, if that is given.
func (j *Job) awaitBeginningWithin(ctx context.Context, c claims.Claim, wait *string) (claims.Claim, error) {
	waitCtx := ctx
	if wait != nil {
		limit, problems := demand.Duration("/wait", *wait)
		if err := problems.Err(); err != nil {
			return c, err
		}
		var cancel context.CancelFunc
		waitCtx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	// Getting the claim counts as polling it. dibs drops a grant from the queue that nobody polls.
	c, err := c.Get(ctx, j.Dibs)
	if err != nil {
		return c, err
	}
	begun, err := j.awaitBeginning(waitCtx, c)
	if err != nil && waitCtx.Err() != nil && ctx.Err() == nil {
		return c, notBegunError(c)
	}
	return begun, err
}

// awaitBeginning waits for a claim to leave the queue, and then for its booking to start.
func (j *Job) awaitBeginning(ctx context.Context, c claims.Claim) (claims.Claim, error) {
	if c.Status == api.Pending {
		granted, err := j.AwaitGrant(ctx, c)
		if err != nil {
			return c, err
		}
		c = granted
	}
	if limit, limited := ctx.Deadline(); limited && c.Status == api.Scheduled && c.HeldFrom.After(limit) {
		return c, notBegunError(c)
	}
	return j.awaitBooking(ctx, c)
}

func notBegunError(c claims.Claim) error {
	where := "is still in the queue"
	if c.Status == api.Scheduled {
		where = "is booked from " + output.Time(c.HeldFrom)
	}
	return api.Errorf(api.Busy, "Claim has not begun",
		"The %s %s, and stays so. Give a longer --wait, or leave --wait out to wait until it begins.", c, where)
}

// awaitBooking returns a granted claim once it is active. A booking may be days away, so the
// wait outlasts an outage of dibs for as long as the booking could still be used.
func (j *Job) awaitBooking(ctx context.Context, c claims.Claim) (claims.Claim, error) {
	if c.Status == api.Scheduled && j.AnnounceWait {
		j.Warn(fmt.Sprintf("Waiting for the %s to start at %s.", c, output.Time(c.HeldFrom)))
	}
	observe := func(c claims.Claim) { j.warnOfHealth(c, claims.RepairAdvice) }
	for c.Status == api.Scheduled {
		current, err := c.AwaitStart(ctx, j.Dibs, observe)
		c = current
		if err == nil {
			break
		}
		if ctx.Err() != nil || !client.IsOutage(err) || time.Now().After(c.ExpiresAt) {
			return c, err
		}
		j.Warn("Still waiting. " + output.Error(err))
	}
	if c.Status == api.Expired {
		return c, &ExitError{StatusNotGranted, c.ExpiredError()}
	}
	return c, nil
}
