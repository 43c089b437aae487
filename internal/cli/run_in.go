package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/target"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/supervise"
)

// Of the flags that describe a new reservation, --in takes none of the first list. It takes those of the
// second only if the job gets a reservation of its own, inside a resource group.
var (
	flagsNeverWithIn      = []string{"type", "attribute", "blueprint", "input", "starts-at"}
	flagsOfOwnReservation = []string{"name", "label", "ttl", "strategy"}
	resourceFlags         = []string{"gpu", "device", "partition", "class", "cpu", "memory", "disk"}
)

// runInClaim runs a job in a claim that the user holds, and leaves the claim held.
func (a *app) runInClaim(cmd *cobra.Command, f runFlags, command []string) error {
	ctx := cmd.Context()
	if err := checkFlagsWithIn(cmd); err != nil {
		return err
	}
	if slices.ContainsFunc(resourceFlags, cmd.Flags().Changed) {
		return a.runInsideGroup(cmd, f, command)
	}
	j, found, err := a.prepareJobIn(ctx, f, command)
	if err != nil {
		return err
	}
	begun, grant, err := a.awaitGrantIn(ctx, j, found, f)
	if err != nil {
		return err
	}
	if begun.IsGroup() {
		if err := target.CheckNotCarved(ctx, j.dibs, begun, grant.Allocation); err != nil {
			return err
		}
	}
	signals, stop := supervise.Signals()
	defer stop()
	return a.runWithoutRenewing(ctx, j, begun, grant, signals)
}

func checkFlagsWithIn(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	if i := slices.IndexFunc(flagsNeverWithIn, given); i >= 0 {
		return usageError(cmd, "--%s is for a new reservation, and does not go with --in. "+
			"Choose among the claim's parts with --instance or --part.", flagsNeverWithIn[i])
	}
	if i := slices.IndexFunc(flagsOfOwnReservation, given); i >= 0 && !slices.ContainsFunc(resourceFlags, given) {
		return usageError(cmd, "--%s is for a new reservation, and --in leaves its claim as it is. "+
			"dibs renew extends a lease.", flagsOfOwnReservation[i])
	}
	return nil
}

// runInsideGroup runs a job in a reservation of its own, which is carved out of the resource group of --in.
func (a *app) runInsideGroup(cmd *cobra.Command, f runFlags, command []string) error {
	ctx := cmd.Context()
	request, err := f.readRequest(cmd)
	if err != nil {
		return err
	}
	j, found, err := a.prepareJobIn(ctx, f, command)
	if err != nil {
		return err
	}
	if !found.IsGroup() {
		return usageError(cmd, "The command gets all that the %s has on one instance, so leave out --gpu, --device, "+
			"--cpu, --memory and --disk. Only a resource group can be divided among commands.", found)
	}
	group, grant, err := a.awaitGrantIn(ctx, j, found, f)
	if err != nil {
		return err
	}
	request.reservation.ResourceGroup = &group.ID
	if f.part != nil {
		index, _ := strconv.ParseInt(*f.part, 10, 64) // the group has this part, and its parts are named by number
		request.reservation.Requests[0].BundleIndex = &index
	}
	return a.reserveRunRelease(ctx, j, request, []api.Selector{{Instance: &grant.Instance.Name}})
}

// prepareJobIn also finds the claim of --in, which must be the user's own.
func (a *app) prepareJobIn(ctx context.Context, f runFlags, command []string) (job, claims.Claim, error) {
	j, err := a.prepareJob(ctx, f, command)
	if err != nil {
		return job{}, claims.Claim{}, err
	}
	finder, found, err := a.findClaim(ctx, *f.in)
	if err != nil {
		return job{}, claims.Claim{}, err
	}
	if finder.IsForeign(found) {
		return job{}, claims.Claim{}, api.Errorf(api.Forbidden, "Another project's claim",
			"The %s belongs to the project %s, and you are working in %s. "+
				"If it is yours, name its project with --project.",
			found, spell.Quote(found.Project()), spell.Quote(finder.OwnProject))
	}
	return j, found, nil
}

// awaitGrantIn waits until the claim of --in has begun, and chooses what the job gets of it.
// If the wait ends early, the claim stays in the queue, or booked.
func (a *app) awaitGrantIn(ctx context.Context, j job, c claims.Claim, f runFlags) (claims.Claim, target.Grant, error) {
	if c.Status == api.Scheduled {
		// A booking's hardware is known already, so nobody has to wait to learn that it is elsewhere.
		if _, err := j.host.GrantOf(ctx, c, f.part); err != nil {
			return claims.Claim{}, target.Grant{}, err
		}
	}
	begun, err := a.awaitBeginningWithin(ctx, j.dibs, c, f.claim.Wait)
	if err != nil {
		return claims.Claim{}, target.Grant{}, err
	}
	grant, err := j.host.GrantOf(ctx, begun, f.part)
	return begun, grant, err
}

// awaitBeginningWithin returns a claim once it is active. It waits for no longer than --wait, if that is given.
func (a *app) awaitBeginningWithin(
	ctx context.Context, dibs *client.Client, c claims.Claim, wait *string,
) (claims.Claim, error) {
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
	c, err := c.Get(ctx, dibs)
	if err != nil {
		return c, err
	}
	begun, err := a.awaitBeginning(waitCtx, dibs, c)
	if err != nil && waitCtx.Err() != nil && ctx.Err() == nil {
		return c, notBegunError(c)
	}
	return begun, err
}

// awaitBeginning waits for a claim to leave the queue, and then for its booking to start.
func (a *app) awaitBeginning(ctx context.Context, dibs *client.Client, c claims.Claim) (claims.Claim, error) {
	if c.Status == api.Pending {
		granted, err := a.awaitGrant(ctx, dibs, c)
		if err != nil {
			return c, err
		}
		c = granted
	}
	if limit, limited := ctx.Deadline(); limited && c.Status == api.Scheduled && c.HeldFrom.After(limit) {
		return c, notBegunError(c)
	}
	return a.awaitBooking(ctx, dibs, c)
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
func (a *app) awaitBooking(ctx context.Context, dibs *client.Client, c claims.Claim) (claims.Claim, error) {
	if c.Status == api.Scheduled && !a.json {
		a.warn(fmt.Sprintf("Waiting for the %s to start at %s.", c, output.Time(c.HeldFrom)))
	}
	for c.Status == api.Scheduled {
		current, err := c.AwaitStart(ctx, dibs)
		c = current
		if err == nil {
			break
		}
		if ctx.Err() != nil || !isOutage(err) || time.Now().After(c.ExpiresAt) {
			return c, err
		}
		a.warn("Still waiting. " + output.Error(err))
	}
	if c.Status == api.Expired {
		return c, &exitError{statusNotGranted, expiredError(c)}
	}
	return c, nil
}

// isOutage reports whether dibs could not be reached, or could not reach its database.
func isOutage(err error) bool {
	failure, fromDibs := errors.AsType[*api.Error](err)
	return !fromDibs || failure.Code == api.Unavailable
}
