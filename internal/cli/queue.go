package cli

import (
	"context"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

func (a *app) queueCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "queue",
		Short: "Show the claims that are waiting, and why",
		Long: `Show the claims that are waiting, in the order in which they are considered. A position counts only
the waiters that want the same hardware. EXPECTED is when a claim will be granted if nobody else arrives, leaves or
renews; it is empty if that is not known, or the wait would run out first. Of other projects' claims, a member sees
the project, the position and the times.

ASKS is the most that a claim may get. If a waiter would start with less, the column PARTS has its fewest and its most
parts. dibs show gives a waiter's conditions and topology.

On a terminal, the table also has the column OWNER, leaves out the columns that say nothing, and wraps each reason to
fit. In a pipe or a file, each waiter has one line.`,
		Example: `  dibs queue --project vision
  dibs queue | head -20`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.showQueue(cmd.Context()) },
	}
}

func (a *app) showQueue(ctx context.Context) error {
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	waiters, err := dibs.Client.Queue(ctx)
	if err != nil {
		return err
	}
	if project := a.flags.Project; project != "" {
		waiters = slices.DeleteFunc(waiters, func(w api.Waiter) bool { return w.Project != project })
	}
	table := queueTable(waiters)
	if a.Columns > 0 && !a.json {
		table.DropColumnIfAll("OWNER", "")
		table.DropColumnIfAll("EXPECTED", "")
		if !slices.ContainsFunc(waiters, func(w api.Waiter) bool { return w.Priority != 0 }) {
			table.DropColumn("PRIORITY")
		}
		return table.WriteWithin(a.Stdout, a.Columns)
	}
	table.DropColumn("OWNER") // Programs find the columns by their places.
	for i, waiter := range waiters {
		waiters[i].Hints = hint.CommandLine.WithText(waiter.Hints)
	}
	return a.print(waiters, table)
}

func queueTable(waiters []api.Waiter) *output.Table {
	table := output.NewTable(
		"POSITION", "NAME", "PROJECT", "OWNER", "ASKS", "PARTS", "LEFT", "PRIORITY", "EXPECTED", "REASON",
	)
	for _, waiter := range waiters {
		reason := hint.CommandLine.Standing(waiter.Standing)
		table.Add(
			strconv.Itoa(waiter.Position), waiter.Name, waiter.Project, waiter.Owner,
			output.Totals(waiter.Totals), partsCell(waiter), output.TimeLeft(waiter.Standing),
			priorityCell(waiter), output.Time(waiter.ExpectedStart), output.OneLine(reason),
		)
	}
	table.DropColumnIfAll("PARTS", "")
	return table
}

// priorityCell is empty for a claim that the user may not see, since its priority is not known to be 0.
func priorityCell(waiter api.Waiter) string {
	if waiter.ID == "" {
		return ""
	}
	return output.Count(waiter.Priority)
}

// partsCell gives the fewest and the most parts of an elastic claim, such as "4-8". It is empty for any other.
func partsCell(waiter api.Waiter) string {
	if waiter.MaxParts == 0 {
		return ""
	}
	return strconv.Itoa(waiter.MinParts) + "-" + strconv.Itoa(waiter.MaxParts)
}
