package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) renewCommand() *cobra.Command {
	var ttl *string
	cmd := &cobra.Command{
		Use:   "renew NAME_OR_ID",
		Short: "Make a lease last longer, on the same hardware",
		Long: "Make a lease last at least --ttl from now. " +
			"It keeps its hardware or nothing changes, and it is never shortened.",
		Example: `  dibs renew train
  dibs renew train --ttl 2d`,
		Args: oneArgument("the claim's name or id"),
		RunE: withClaimStatuses(func(cmd *cobra.Command, args []string) error {
			return a.renew(cmd.Context(), args[0], ttl)
		}),
	}
	optionalFlag(cmd, &ttl, "ttl", "duration", "how long from now, such as 30m or 7d (default the claim's own ttl)")
	return cmd
}

func (a *app) renew(ctx context.Context, nameOrID string, ttl *string) error {
	finder, found, err := a.findClaim(ctx, nameOrID)
	if err != nil {
		return err
	}
	if err := checkUnexpired(found); err != nil {
		return err
	}
	renewed, err := found.Renew(ctx, finder.Client, ttl)
	if err != nil {
		return err
	}
	if renewed.ExpiresAt.IsZero() && !a.json {
		a.notef("The %s lasts until it is released, so there was nothing to renew.", renewed)
	}
	warnOfHealth := a.healthWarner()
	warnOfHealth(renewed)
	return a.printClaim(renewed)
}
