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
	// MoreCards says how many are left out, if any are. More counts the holders left out.
	MoreCards string
	More      int64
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
		Meters: metersOf(instance.Usage), More: int64(len(instance.Tenancies) - shown),
	}
	t.Banks, t.MoreCards = v.firstBanks(instance)
	names := slices.Sorted(maps.Keys(instance.Attributes))
	for _, name := range names[:min(len(names), mostAttributes)] {
		t.About += " · " + clip(name+"="+instance.Attributes[name], longestAttribute)
	}
	for _, tenancy := range instance.Tenancies[:shown] {
		t.Holders = append(t.Holders, v.holder(instance, tenancy))
	}
	return t
}

// firstBanks keeps a tile from stretching all the others in its row.
func (v *visit) firstBanks(instance scheduler.Surveyed) (banks []bank, rest string) {
	const mostBanks, mostCards = 4, 32
	left := len(instance.Cards)
	instance.Cards = instance.Cards[:min(left, mostCards)]
	banks = v.banks(instance, piecesOnATile)
	banks = banks[:min(len(banks), mostBanks)]
	for _, b := range banks {
		left -= len(b.Cards)
	}
	if left > 0 {
		rest = spell.Count(left, "more card")
	}
	return banks, rest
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
