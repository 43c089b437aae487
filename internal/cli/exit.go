package cli

import (
	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The exit statuses of the commands that work on claims.
const (
	statusRefused = 2
	statusGone    = 3
)

// refused reports whether dibs has said that there is no room for a claim.
func refused(err error) bool {
	return api.HasCode(err, api.Busy, api.Infeasible, api.OverQuota, api.SearchLimit)
}

// onClaims gives the errors of a command their exit statuses.
func onClaims(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		switch err := run(cmd, args); {
		case err != nil && cmd.Context().Err() != nil && refused(err):
			return &exitError{statusInterrupted, err}
		case refused(err):
			return &exitError{statusRefused, err}
		case api.HasCode(err, api.NotFound):
			return &exitError{statusGone, err}
		default:
			return err
		}
	}
}

// checkUnexpired refuses a claim whose lease is over.
func checkUnexpired(c claim) error {
	if c.Status != api.Expired {
		return nil
	}
	return &exitError{statusGone, api.Errorf(api.Conflict, "Claim has expired",
		"The lease of the %s ended at %s, and its hardware may be someone else's by now. Ask again, with a longer --ttl if need be.", c, timeCell(c.ExpiresAt))}
}
