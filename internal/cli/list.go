package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
)

func (a *app) listCommand() *cobra.Command {
	var labels claims.LabelFilter
	var withExpired bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List reservations and resource groups, oldest first",
		Long: `List reservations and resource groups, oldest first. If one of them has a priority or is pre-emptible,
the table has two more columns. PREEMPTION is preemptible, on-notice while a pre-empted claim runs until EXPIRES,
or preempted once that has ended it.`,
		Example: `  dibs list --project ml
  dibs list --label pipeline=1234 --all --json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.list(cmd.Context(), api.Query{Live: !withExpired}, labels)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP((*[]string)(&labels), "label", "l", nil,
		"only the claims with this label, as `KEY[=VALUE]`; may be repeated")
	flags.BoolVarP(&withExpired, "all", "a", false, "also the claims that have expired")
	return cmd
}

func (a *app) list(ctx context.Context, query api.Query, labels claims.LabelFilter) error {
	if err := labels.Validate(); err != nil {
		return err
	}
	finder, err := a.finder(ctx)
	if err != nil {
		return err
	}
	found, err := finder.List(ctx, query)
	if err != nil {
		return err
	}
	matching := slices.DeleteFunc(found, func(c claims.Claim) bool { return !labels.Matches(c) })
	return a.printClaims(matching)
}

// printClaims adds the columns for priority and pre-emption only if one of the claims uses either.
func (a *app) printClaims(list []claims.Claim) error {
	header := []string{"NAME", "KIND", "PROJECT", "STATUS", "ASKS", "INSTANCES", "STARTS", "EXPIRES", "LABELS"}
	if slices.ContainsFunc(list, usesPriorityOrPreemption) {
		header = append(header, "PRIORITY", "PREEMPTION")
	}
	table := output.NewTable(header...)
	for _, c := range list {
		row := []string{
			c.Name(), string(c.Kind()), c.Project(), string(c.Status),
			output.Totals(c.Totals), output.Instances(c.Parts()),
			output.Time(c.HeldFrom), output.Time(c.ExpiresAt), output.Labels(c.Labels),
			output.Count(c.Priority()), preemptionCell(c),
		}
		table.Add(row[:len(header)]...)
	}
	return a.print(list, table)
}

func usesPriorityOrPreemption(c claims.Claim) bool {
	return c.Priority() != 0 || preemptionCell(c) != ""
}

// preemptionCell says in one word how far the pre-emption of a claim has gone.
func preemptionCell(c claims.Claim) string {
	switch {
	case c.EndReason == api.EndedByPreemption:
		return "preempted"
	case c.IsPreempted():
		return "on-notice"
	case c.IsPreemptible():
		return "preemptible"
	default:
		return ""
	}
}
