package cli

import (
	"context"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

func (a *app) eventsCommand() *cobra.Command {
	var query api.EventQuery
	cmd := &cobra.Command{
		Use: "events", Short: "Show who changed what, and when", Args: noArguments,
		Long: "Show the latest changes, oldest first. With --json, each has the object as the change left it;\n" +
			"with --follow as well, they come as a stream of objects instead of a list.",
		Example: "  dibs events --object gpu-01\n  dibs events --project ml --kind reservation --follow\n  dibs events --after 1200 --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if query.Limit < 0 || query.After < 0 {
				return usageError(cmd, "--limit and --after cannot be negative.")
			}
			if cmd.Flags().Changed("after") && !cmd.Flags().Changed("limit") {
				query.Limit = 0
			}
			query.Project = a.flags.Project
			return a.showEvents(cmd.Context(), query)
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&query.Kind), "kind", "", "only this kind of object, such as reservation or resource_instance")
	flags.StringVar(&query.Object, "object", "", "only the objects with this name or id")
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
	t := newTable("REVISION", "TIME", "ACTOR", "ACTION", "KIND", "PROJECT", "NAME")
	for _, event := range events {
		t.add(eventRow(event)...)
	}
	if !query.Follow {
		return a.print(events, t)
	}
	// The events so far come again in the stream. Their rows have served to size its columns.
	if query.Limit = 0; len(events) > 0 {
		query.After = events[0].Revision - 1
	}
	t.fit()
	t.rows = nil
	return a.followEvents(ctx, dibs.Client, query, t)
}

// latestEvents is the last query.Limit events, or all, in order.
func latestEvents(ctx context.Context, dibs *client.Client, query api.EventQuery) ([]api.Event, error) {
	const largestPage = 1000
	events, most := []api.Event{}, query.Limit
	query.Newest, query.Follow, query.Limit = true, false, min(most, largestPage)
	for event, err := range dibs.Events(ctx, query) {
		if err != nil {
			return nil, err
		}
		if events = append(events, event); len(events) == most {
			break
		}
	}
	slices.Reverse(events)
	return events, nil
}

func (a *app) followEvents(ctx context.Context, dibs *client.Client, query api.EventQuery, t *table) error {
	for event, err := range dibs.Events(ctx, query) {
		if err == nil {
			t.add(eventRow(event)...)
			err = a.print(event, t)
			t.header, t.rows = nil, nil
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func eventRow(e api.Event) []string {
	return []string{strconv.FormatInt(e.Revision, 10), timeCell(e.At), e.Actor, e.Action, string(e.Kind), e.Project, e.Name}
}
