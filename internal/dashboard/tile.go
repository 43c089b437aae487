package dashboard

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// tile is one instance at a glance.
type tile struct {
	Name   link
	Status api.InstanceStatus
	// About is its type and its first attributes.
	About   string
	Banks   []bank
	Meters  []meter
	Holders []holder
	// More counts the holders left out.
	More int64
}

// meter is how much of an instance's cores, memory or disk is held.
type meter struct {
	Name, Text string
	Width      percent
}

func (v *visit) tile(instance scheduler.Surveyed) tile {
	const mostAttributes, longestAttribute, mostHolders = 4, 40, 4
	shown := len(instance.Tenancies)
	if shown > mostHolders+1 { // the line that counts the rest takes the room of one
		shown = mostHolders
	}
	t := tile{
		Name: v.instanceLink(instance.Name), Status: instance.Status, About: instance.Type,
		Banks: v.banks(instance, piecesOnATile), Meters: metersOf(instance.Usage), More: int64(len(instance.Tenancies) - shown),
	}
	names := slices.Sorted(maps.Keys(instance.Attributes))
	for _, name := range names[:min(len(names), mostAttributes)] {
		t.About += " · " + clip(name+"="+instance.Attributes[name], longestAttribute)
	}
	for _, tenancy := range instance.Tenancies[:shown] {
		t.Holders = append(t.Holders, v.holder(instance, tenancy))
	}
	return t
}

func clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

func (v *visit) instanceLink(name string) link {
	return link{Text: name, To: v.at.only("instance", nameKey, name).String()}
}

func metersOf(usage api.TypeCapacity) []meter {
	var meters []meter
	add := func(name string, u api.Usage, spelled func(int64) string) {
		if u.Total > 0 {
			meters = append(meters, meter{name, spelled(u.Held) + " / " + spelled(u.Total), percentOf(float64(u.Held), float64(u.Total))})
		}
	}
	add("Cores", usage.CPUMillis, cores)
	add("Memory", usage.MemoryBytes, spell.Bytes)
	add("Disk", usage.DiskBytes, spell.Bytes)
	return meters
}
