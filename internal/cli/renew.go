package cli

import (
	"cmp"

	"github.com/spf13/cobra"
)

func (a *app) renewCommand() *cobra.Command {
	var ttl *string
	cmd := &cobra.Command{
		Use: "renew NAME_OR_ID", Short: "Make a lease last longer, on the same hardware", Args: oneArgument("the claim's name or id"),
		Long:    "Make a lease last at least --ttl from now. It keeps its hardware or nothing changes, and it is never shortened.",
		Example: "  dibs renew train\n  dibs renew train --ttl 2d",
		RunE: onClaims(func(cmd *cobra.Command, args []string) error {
			all, c, err := a.findClaim(cmd.Context(), args[0])
			if err := cmp.Or(err, checkUnexpired(c)); err != nil {
				return err
			}
			if c, err = c.renew(cmd.Context(), all.Client, ttl); err != nil {
				return namingFlags(err)
			}
			if c.ExpiresAt.IsZero() && !a.json {
				a.notef("The %s lasts until it is released, so there was nothing to renew.", c)
			}
			return a.printClaim(c)
		}),
	}
	optionalFlag(cmd, &ttl, "ttl", "duration", "how long from now, such as 30m or 7d (default the claim's own ttl)")
	return cmd
}
