package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/eventtext"
)

func (a *app) eventsCommand() *cobra.Command {
	var query api.EventQuery
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show who changed what, and when",
		Long: `Show the latest changes, oldest first. DETAILS says what an update changed, who forced a release,
the reason for a release, a pre-emption or a fault, when a lease ends and why it ended, what is wrong with a
degraded claim, what a repair moved, when a maintenance is, and the priority of a new claim.
On a terminal, details that do not fit go below their row. In a pipe or a file, each event has one line.
With --json, each event has the object as the change left it; with --follow as well, they come as a stream
of objects instead of a list.`,
		Example: `  dibs events --object gpu-01
  dibs events --project ml --kind reservation --follow
  dibs events --action deleted --actor ada
  dibs events --after 1200 --json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if query.Limit < 0 || query.After < 0 {
				return usageError(cmd, "--limit and --after cannot be negative.")
			}
			if err := refuseEmptyFlags(cmd, "action", "actor"); err != nil {
				return err
			}
			if cmd.Flags().Changed("after") && !cmd.Flags().Changed("limit") {
				query.Limit = 0
			}
			query.Project = a.flags.Project
			return a.showEvents(cmd.Context(), query)
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&query.Kind), "kind", "",
		"only this kind of object, such as reservation, resource_instance or maintenance")
	flags.StringVar(&query.Object, "object", "", "only the objects with this name or id")
	flags.StringVar((*string)(&query.Action), "action", "", "only this action, such as updated, deleted or degraded")
	flags.StringVar(&query.Actor, "actor", "", "only the changes by this token or local user, or by dibs itself")
	flags.Int64Var(&query.After, "after", 0, "only the events after this revision, and by default all of them")
	flags.IntVar(&query.Limit, "limit", 50, "how many of the latest to show; 0 is all")
	flags.BoolVarP(&query.Follow, "follow", "f", false, "go on showing new events until interrupted")
	return cmd
}

func (a *app) showEvents(ctx context.Context, query api.EventQuery) error {
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	events, err := latestEvents(ctx, dibs.Client, query)
	if err != nil {
		return err
	}
	table := output.NewTable("REVISION", "TIME", "ACTOR", "ACTION", "KIND", "PROJECT", "NAME", "DETAILS")
	for _, event := range events {
		table.Add(eventRow(event)...)
	}
	if !query.Follow && a.json {
		return output.WriteJSON(a.Stdout, events)
	}
	if !query.Follow {
		return table.WriteWrapped(a.Stdout, a.Columns)
	}
	// The stream starts with the events that were just read. Their rows only served to size the columns.
	table.DropRows()
	query.Limit = 0
	if len(events) > 0 {
		query.After = events[0].Revision - 1
	}
	return a.followEvents(ctx, dibs.Client, query, table)
}

// latestEvents returns the last query.Limit events, oldest first. A limit of 0 returns all.
func latestEvents(ctx context.Context, dibs *client.Client, query api.EventQuery) ([]api.Event, error) {
	const maxPageSize = 1000 // the API's limit
	wanted := query.Limit
	query.Newest = true
	query.Follow = false
	query.Limit = min(wanted, maxPageSize)

	events := []api.Event{}
	for event, err := range dibs.Events(ctx, query) {
		if err != nil {
			return nil, err
		}
		events = append(events, event)
		if len(events) == wanted {
			break
		}
	}
	slices.Reverse(events)
	return events, nil
}

// followEvents prints each event as it comes. An interrupt is its normal end, and so is no error.
func (a *app) followEvents(ctx context.Context, dibs *client.Client, query api.EventQuery, table *output.Table) error {
	for event, err := range dibs.Events(ctx, query) {
		if err == nil {
			err = a.printEvent(event, table)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (a *app) printEvent(event api.Event, table *output.Table) error {
	if a.json {
		return output.WriteJSON(a.Stdout, event)
	}
	table.Add(eventRow(event)...)
	return table.WriteWrapped(a.Stdout, a.Columns)
}

// eventRow ends with the name if there are no details, as is so for most events.
func eventRow(event api.Event) []string {
	row := []string{
		output.Count(event.Revision), output.Time(event.At), event.Actor, event.Action,
		string(event.Kind), event.Project, event.Name,
	}
	if details := eventtext.Details(event, output.Time); details != "" {
		row = append(row, output.OneLine(details))
	}
	return row
}
