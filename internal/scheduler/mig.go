package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
)

func profileIndex(geometry *catalog.MIGCard, name string) int {
	return slices.IndexFunc(geometry.Profiles, func(p catalog.MIGProfile) bool { return p.Name == name })
}

// partitionAt is what a MIG partition takes of its card. Start positions imply
// the limit on compute slices, and every limit on a profile's number but 1.
func partitionAt(geometry *catalog.MIGCard, profile, start int) cardRoom {
	p := &geometry.Profiles[profile]
	c := cardRoom{free: int16(api.WholeCard * p.Memory / geometry.MemorySlices), covered: uint8((1<<p.Memory - 1) << start)}
	if p.Max == 1 {
		c.spent = 1 << profile
	}
	return c
}

// openPositions counts the positions of all profiles that no partition overlaps,
// each by its memory slices, so that large ones weigh more.
func openPositions(geometry *catalog.MIGCard, c cardRoom) int64 {
	var open int64
	for i := range geometry.Profiles {
		p := &geometry.Profiles[i]
		for _, start := range p.Starts {
			if int(c.covered)&((1<<p.Memory-1)<<start) == 0 {
				open += int64(p.Memory)
			}
		}
	}
	return open
}
