package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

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

On a terminal, the table leaves out the columns that say nothing, and wraps each reason to fit. In a pipe or a file,
each waiter has one line, and the columns are always POSITION, NAME, PROJECT, ASKS, LEFT and REASON. The reason then
ends with the waiter's priority, parts and expected start, where it has them.`,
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
	if a.json {
		for i, waiter := range waiters {
			waiters[i].Hints = hint.CommandLine.WithText(waiter.Hints)
		}
		return output.WriteJSON(a.Stdout, waiters)
	}
	if a.Columns > 0 {
		return terminalQueueTable(waiters).WriteWithin(a.Stdout, a.Columns)
	}
	return pipedQueueTable(waiters).Write(a.Stdout)
}

// terminalQueueTable has a column for each fact that any of the waiters has.
func terminalQueueTable(waiters []api.Waiter) *output.Table {
	table := output.NewTable(
		"POSITION", "NAME", "PROJECT", "OWNER", "ASKS", "PARTS", "LEFT", "PRIORITY", "EXPECTED", "REASON",
	)
	for _, waiter := range waiters {
		table.Add(
			strconv.Itoa(waiter.Position), waiter.Name, waiter.Project, waiter.Owner,
			output.Totals(waiter.Totals), partsCell(waiter), output.TimeLeft(waiter.Standing),
			priorityCell(waiter), output.Time(waiter.ExpectedStart), reasonCell(waiter),
		)
	}
	table.DropColumnIfAll("OWNER", "")
	table.DropColumnIfAll("PARTS", "")
	table.DropColumnIfAll("EXPECTED", "")
	if !slices.ContainsFunc(waiters, func(w api.Waiter) bool { return w.Priority != 0 }) {
		table.DropColumn("PRIORITY")
	}
	return table
}

// pipedQueueTable always has the same columns, because scripts find them by their places. REASON runs to the end
// of the line, so no column can follow it, and the other facts are sentences within it.
func pipedQueueTable(waiters []api.Waiter) *output.Table {
	table := output.NewTable("POSITION", "NAME", "PROJECT", "ASKS", "LEFT", "REASON")
	for _, waiter := range waiters {
		reason := reasonCell(waiter)
		if waiter.Priority != 0 {
			reason += " Priority " + output.Count(waiter.Priority) + "."
		}
		if parts := partsCell(waiter); parts != "" {
			reason += " It takes " + parts + " parts."
		}
		if !waiter.ExpectedStart.IsZero() {
			reason += " Expected start " + output.Time(waiter.ExpectedStart) + "."
		}
		table.Add(
			strconv.Itoa(waiter.Position), waiter.Name, waiter.Project,
			output.Totals(waiter.Totals), output.TimeLeft(waiter.Standing), strings.TrimSpace(reason),
		)
	}
	return table
}

func reasonCell(waiter api.Waiter) string {
	return output.OneLine(hint.CommandLine.Standing(waiter.Standing))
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
