package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/cpuset"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show NAME_OR_ID", Short: "Show a claim and its allocations", Args: oneArgument("the claim's name or id"),
		Example: "  dibs show train\n  dibs show train --json | jq -r '.allocations.default[0].devices[].uuid'",
		RunE: onClaims(func(cmd *cobra.Command, args []string) error {
			_, found, err := a.findClaim(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printClaim(found)
		}),
	}
}

// printClaim writes the facts of one claim and, below them, its allocations.
func (a *app) printClaim(c claim) error {
	parts := c.parts()
	if err := a.print(c, factsOf(c)); err != nil || a.json || len(parts) == 0 {
		return err
	}
	fmt.Fprintln(a.Stdout)
	t := newTable("PART", "INSTANCE", "DEVICES", "CPU", "CORES", "MEMORY", "DISK")
	for _, p := range parts {
		t.add(p.Name, p.Instance, devicesCell(p.Devices), cpuCell(p.CPUMillis), cpuset.New(p.Cores...).String(), sizeCell(p.MemoryBytes), sizeCell(p.DiskBytes))
	}
	return t.write(a.Stdout)
}

func factsOf(c claim) *table {
	t := newTable()
	fact := func(name, value string) {
		if value != "" {
			t.add(name+":", value)
		}
	}
	fact("Name", c.name())
	fact("ID", c.ID)
	fact("Kind", string(c.object.Kind()))
	fact("Project", c.project())
	fact("Status", string(c.Status))
	fact("Asks for", totalsCell(c.Totals))
	fact("Labels", labelsCell(c.Labels))
	fact("Starts", timeCell(c.HeldFrom))
	fact("Expires", timeCell(c.ExpiresAt))
	fact("Drained", strings.Join(c.Drained, ","))
	if c.Queue != nil {
		fact("Position", strconv.Itoa(c.Queue.Position))
		fact("Gives up", timeCell(c.Queue.GivesUpAt))
		fact("Reason", oneLine(c.Queue.Reason))
	}
	return t
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// devicesCell spells cards by model and index: "H100[0,1]", "A100/1g.5gb[3@6]", "T4[2*0.25]".
func devicesCell(devices []api.AllocatedDevice) string {
	byModel := map[string][]string{}
	for _, d := range devices {
		model, card := strings.TrimSuffix(d.Model+"/"+ptr.Deref(d.Partition, ""), "/"), strconv.Itoa(d.Index)
		if d.Start != nil {
			card += "@" + strconv.Itoa(*d.Start)
		} else if d.Fraction < 1 {
			card += "*" + spell.Number(d.Fraction)
		}
		byModel[model] = append(byModel[model], card)
	}
	return joinSorted(byModel, func(model string, cards []string) string { return model + "[" + strings.Join(cards, ",") + "]" })
}

func totalsCell(totals api.Totals) string {
	cells := []string{joinSorted(totals.Devices, func(model string, count float64) string { return model + ":" + spell.Number(count) })}
	add := func(name string, amount int64, spelled string) {
		if amount > 0 {
			cells = append(cells, name+"="+spelled)
		}
	}
	add("instances", totals.Instances, strconv.FormatInt(totals.Instances, 10))
	add("cpu", totals.CPUMillis, cpuCell(totals.CPUMillis))
	add("memory", totals.MemoryBytes, sizeCell(totals.MemoryBytes))
	add("disk", totals.DiskBytes, sizeCell(totals.DiskBytes))
	return strings.TrimPrefix(strings.Join(cells, ","), ",")
}

func labelsCell(labels map[string]string) string {
	return joinSorted(labels, func(key, value string) string { return key + "=" + value })
}

func joinSorted[V any](entries map[string]V, spelled func(string, V) string) string {
	var cells []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		cells = append(cells, spelled(key, entries[key]))
	}
	return strings.Join(cells, ",")
}

func cpuCell(millis int64) string {
	if millis == 0 {
		return ""
	}
	return spell.Number(float64(millis) / 1000)
}

func sizeCell(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return spell.Bytes(bytes)
}
