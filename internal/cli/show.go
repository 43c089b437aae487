package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show NAME_OR_ID",
		Short: "Show a claim and its allocations",
		Example: `  dibs show train
  dibs show train --json | jq -r '.allocations.default[0].devices[].uuid'`,
		Args: oneArgument("the claim's name or id"),
		RunE: withClaimStatuses(func(cmd *cobra.Command, args []string) error {
			_, found, err := a.findClaim(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printClaim(found)
		}),
	}
}

// printClaim writes a summary of one claim and, below it, the claim's allocations.
func (a *app) printClaim(c claims.Claim) error {
	if a.json {
		return output.WriteJSON(a.Stdout, c)
	}
	return output.WriteTables(a.Stdout, summaryTable(c), partsTable(c.Parts()))
}

func summaryTable(c claims.Claim) *output.Table {
	table := output.NewTable()
	addIfSet := func(name, value string) {
		if value != "" {
			table.Add(name+":", value)
		}
	}
	addIfSet("Name", c.Name())
	addIfSet("ID", c.ID)
	addIfSet("Kind", string(c.Kind()))
	addIfSet("Project", c.Project())
	addIfSet("Owner", c.Owner)
	addIfSet("Status", string(c.Status))
	addIfSet("End reason", string(c.EndReason))
	addIfSet("Asks for", output.Totals(c.Totals))
	if c.Priority() != 0 {
		addIfSet("Priority", output.Count(c.Priority()))
	}
	if c.IsPreemptible() {
		addIfSet("Pre-emptible", "yes")
	}
	if !ptr.Deref(c.AllowMove, true) {
		addIfSet("May move", "no")
	}
	addIfSet("Labels", output.Labels(c.Labels))
	addIfSet("Origin", ptr.Deref(c.Origin, ""))
	addIfSet("Starts", output.Time(c.HeldFrom))
	addIfSet("Pre-empted", output.Time(c.PreemptedAt))
	addIfSet("Expires", output.Time(c.ExpiresAt))
	addIfSet("Drained", strings.Join(c.Drained, ","))
	if c.Queue != nil {
		addIfSet("Position", strconv.Itoa(c.Queue.Position))
		addIfSet("Expected start", output.ExpectedStart(*c.Queue))
		addIfSet("Gives up", output.Time(c.Queue.GivesUpAt))
		addIfSet("Reason", output.OneLine(hint.CommandLine.Standing(*c.Queue)))
	}
	return table
}

func partsTable(parts []api.NamedAllocation) *output.Table {
	table := output.NewTable("PART", "INSTANCE", "DEVICES", "CPU", "CORES", "MEMORY", "DISK")
	for _, part := range parts {
		table.Add(
			part.Name, part.Instance, output.Devices(part.Devices),
			output.CPU(part.CPUMillis), part.CPUSet,
			output.Size(part.MemoryBytes), output.Size(part.DiskBytes),
		)
	}
	return table
}
