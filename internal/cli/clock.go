package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func (a *app) clockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clock",
		Short: "Reset the ledger's clock after it has run ahead",
		RunE:  offerSubcommands,
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "reset",
		Short: "Bring the ledger's clock back to the real time",
		Long: `Bring the ledger's clock back to the real time. The ledger's clock never goes back by itself, so after
a machine's clock has been wrong, no lease ends and no wait runs out until the real time catches up.

Correct the machine's clock first. What has ended stays ended, and leases granted meanwhile keep their length.
If the clock is not ahead, nothing changes. Only an administrator may reset the clock.`,
		Example: `  dibs status   # warns if the clock is more than five minutes ahead
  dibs clock reset`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.resetClock(cmd.Context()) },
	})
	return cmd
}

func (a *app) resetClock(ctx context.Context) error {
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	reset, err := dibs.Client.ResetClock(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return output.WriteJSON(a.Stdout, reset)
	}
	if reset.MovedBackSeconds == 0 {
		return a.printLine("The ledger's clock is not ahead, so nothing was changed.")
	}
	return a.printLine(fmt.Sprintf("Moved the ledger's clock back by %s, to %s, and with it the times of %s and %s.",
		output.Seconds(reset.MovedBackSeconds), output.Time(reset.Now),
		spell.Count(reset.Claims, "claim"), spell.Count(reset.Tokens, "token")))
}
