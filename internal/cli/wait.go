package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

func (a *app) waitCommand() *cobra.Command {
	var keep, active bool
	cmd := &cobra.Command{
		Use: "wait NAME_OR_ID", Short: "Wait until a claim has left the queue, and show what it got", Args: oneArgument("the claim's name or id"),
		Long:    "Wait until a claim has left the queue, and show what it got. An interrupt withdraws a waiting claim of\nyour own project, unless you give --keep.",
		Example: "  dibs reserve H100:8 --name train --wait 1d --detach\n  dibs wait train",
		RunE: onClaims(func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			all, c, err := a.findClaim(ctx, args[0])
			if err == nil {
				c, err = a.await(ctx, all.Client, c, !keep && !all.foreign(c))
			}
			if err == nil && active {
				c, err = a.awaitStart(ctx, all.Client, c)
			}
			if err := cmp.Or(err, checkUnexpired(c)); err != nil {
				return err
			}
			return a.printClaim(c)
		}),
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the claim in the queue if interrupted")
	cmd.Flags().BoolVar(&active, "active", false, "also wait for a booking to start")
	return cmd
}

func (a *app) await(ctx context.Context, dibs *client.Client, c claim, withdraw bool) (claim, error) {
	if c.Status != api.Pending {
		return c.get(ctx, dibs) // a grant that nobody has asked after would be dropped
	}
	progress := a.queueProgress()
	granted, err := c.await(ctx, dibs, progress.show)
	progress.clear()
	if err != nil && ctx.Err() != nil && withdraw {
		if failure := c.release(context.WithoutCancel(ctx), dibs, "Its client stopped waiting."); failure != nil {
			return c, errors.Join(failure, err)
		}
		if !a.json {
			a.notef("Withdrew the %s from the queue.", c)
		}
	}
	return granted, err
}

// awaitStart keeps asking, since only the database's clock says when a booking starts.
func (a *app) awaitStart(ctx context.Context, dibs *client.Client, c claim) (_ claim, err error) {
	const shortestPause, longestPause = 200 * time.Millisecond, 5 * time.Second
	if c.Status == api.Scheduled && a.Terminal && !a.json {
		a.notef("Waiting for the booking to start at %s.", timeCell(c.HeldFrom))
	}
	for err == nil && c.Status == api.Scheduled {
		select {
		case <-ctx.Done():
			return c, ctx.Err()
		case <-time.After(min(max(time.Until(c.HeldFrom), shortestPause), longestPause)):
			c, err = c.get(ctx, dibs)
		}
	}
	return c, err
}
