package ledger

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
)

// ProfileIndex is the position of a MIG profile among those of a card, or -1.
func ProfileIndex(geometry *catalog.MIGCard, name string) int {
	return slices.IndexFunc(geometry.Profiles, func(p catalog.MIGProfile) bool { return p.Name == name })
}

// PartitionAt is what a MIG partition takes of its card. Compute slices need no
// count, because the allowed start positions already imply their limit. They also
// imply each profile's limit, unless that limit is one.
func PartitionAt(geometry *catalog.MIGCard, profile, start int) CardSpace {
	p := &geometry.Profiles[profile]
	takes := CardSpace{
		Fraction:   int16(api.WholeCard * p.Memory / geometry.MemorySlices),
		UsedSlices: uint8(sliceMask(p, start)),
	}
	if p.Max == 1 {
		takes.UsedProfiles = 1 << profile
	}
	return takes
}

// sliceMask has a bit for each memory slice that a partition covers.
func sliceMask(p *catalog.MIGProfile, start int) int { return (1<<p.Memory - 1) << start }

// OpenPositions counts the start positions, of all profiles, that no partition overlaps.
// Each counts once for every memory slice that it covers, so large ones weigh more.
// A card without a geometry has none.
func OpenPositions(geometry *catalog.MIGCard, c CardSpace) int64 {
	if geometry == nil {
		return 0
	}
	var open int64
	for i := range geometry.Profiles {
		p := &geometry.Profiles[i]
		for _, start := range p.Starts {
			if int(c.UsedSlices)&sliceMask(p, start) == 0 {
				open += int64(p.Memory)
			}
		}
	}
	return open
}
