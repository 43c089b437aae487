package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Sum up what the fleet has, and who holds it", Args: noArguments,
		Long: "Sum up the fleet as it is now: cards by model, instances by type, and what each project holds, has booked\n" +
			"and waits for. Partitions, shares and fractions count as their part of a card. --project narrows the projects.",
		Example: "  dibs status\n  dibs status --json | jq .models.H100.free",
		RunE: func(cmd *cobra.Command, _ []string) error {
			dibs, err := a.connect()
			if err != nil {
				return err
			}
			status, err := dibs.Client.Status(cmd.Context())
			if err != nil {
				return err
			}
			maps.DeleteFunc(status.Projects, func(name string, _ api.ProjectUsage) bool { return a.flags.Project != "" && name != a.flags.Project })
			return a.printStatus(status)
		},
	}
}

func (a *app) printStatus(status api.Status) error {
	if a.json {
		return writeJSON(a.Stdout, status)
	}
	if len(status.Types) == 0 {
		a.notef("The fleet has no instances yet. `dibs discover` writes the HCL for yours.")
	}
	tables := slices.DeleteFunc([]*table{modelsTable(status), typesTable(status), projectsTable(status)}, func(t *table) bool { return len(t.rows) == 0 })
	for i, t := range tables {
		if i > 0 {
			fmt.Fprintln(a.Stdout)
		}
		if err := t.write(a.Stdout); err != nil {
			return err
		}
	}
	return nil
}

func modelsTable(status api.Status) *table {
	t := newTable("MODEL", "CARDS", "HELD", "FREE", "DRAINED", "MOST-ON-ONE", "USED")
	for _, name := range slices.Sorted(maps.Keys(status.Models)) {
		m := status.Models[name]
		t.add(name, spell.Number(m.Total), spell.Number(m.Held), spell.Number(m.Free), spell.Number(m.Drained),
			countCell(m.MostFreeOnOneInstance), spell.Percent(m.Held, m.Total))
	}
	return t
}

func typesTable(status api.Status) *table {
	t := newTable("TYPE", "INSTANCES", "HELD", "FREE", "DRAINED", "CPU", "MEMORY")
	for _, name := range slices.Sorted(maps.Keys(status.Types)) {
		c := status.Types[name]
		t.add(name, countCell(c.Total), countCell(c.Held), countCell(c.Free), countCell(c.Drained), usageCell(c.CPUMillis, cpuCell), usageCell(c.MemoryBytes, sizeCell))
	}
	return t
}

func projectsTable(status api.Status) *table {
	t := newTable("PROJECT", "ACTIVE", "SCHEDULED", "PENDING", "INSTANCES", "CARDS")
	for _, name := range slices.Sorted(maps.Keys(status.Projects)) {
		p := status.Projects[name]
		t.add(name, countCell(p.Active), countCell(p.Scheduled), countCell(p.Pending), countCell(p.Instances), totalsCell(api.Totals{Devices: p.Devices}))
	}
	return t
}

func countCell(n int64) string { return strconv.FormatInt(n, 10) }

// usageCell spells what is held of a total: "40/192".
func usageCell(u api.Usage, cell func(int64) string) string {
	switch {
	case u.Total == 0:
		return ""
	case u.Held == 0:
		return "0/" + cell(u.Total)
	default:
		return cell(u.Held) + "/" + cell(u.Total)
	}
}
