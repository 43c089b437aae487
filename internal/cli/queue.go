package cli

import (
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func (a *app) queueCommand() *cobra.Command {
	return &cobra.Command{
		Use: "queue", Short: "Show the claims that are waiting, and why", Args: noArguments,
		Long: "Show the claims that are waiting, in the order in which they came. A position counts only the waiters that\n" +
			"want the same hardware. Of other projects' claims, a member sees the project, the position and the time left.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			dibs, err := a.connect()
			if err != nil {
				return err
			}
			waiters, err := dibs.Client.Queue(cmd.Context())
			if err != nil {
				return err
			}
			waiters = slices.DeleteFunc(waiters, func(w api.Waiter) bool { return a.flags.Project != "" && w.Project != a.flags.Project })
			t := newTable("POSITION", "NAME", "PROJECT", "ASKS", "LEFT", "REASON")
			for _, w := range waiters {
				t.add(strconv.Itoa(w.Position), w.Name, w.Project, totalsCell(w.Totals), timeLeft(w.Standing), oneLine(w.Reason))
			}
			return a.print(waiters, t)
		},
	}
}
