package service

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// granted is what a claim had before an update: an allocation for each hold.
type granted struct {
	parts       []demand.Part
	holds       []api.Hold
	allocations []api.Allocation
}

// allocationsFor describes each hold. One that a part had before keeps its
// description word for word, whatever has happened to its instance since.
func (had granted) allocationsFor(fleet *scheduler.Fleet, parts []demand.Part, holds []api.Hold) []api.Allocation {
	type place struct {
		part     api.PartKey
		instance string
	}
	positions := make(map[place]int, len(had.holds))
	for i, hold := range had.holds {
		positions[place{hold.Part, hold.Instance}] = i
	}
	partsBefore, partsNow := byKey(had.parts), byKey(parts)
	allocations := make([]api.Allocation, len(holds))
	for i, hold := range holds {
		part := partsNow[hold.Part]
		if j, there := positions[place{hold.Part, hold.Instance}]; there && part.Equal(partsBefore[hold.Part]) && sameHold(hold, had.holds[j]) {
			allocations[i] = had.allocations[j]
		} else {
			allocations[i] = fleet.Allocation(part, hold)
		}
	}
	return allocations
}

func byKey(parts []demand.Part) map[api.PartKey]demand.Part {
	keyed := make(map[api.PartKey]demand.Part, len(parts))
	for _, part := range parts {
		keyed[part.Key] = part
	}
	return keyed
}

// sameHold compares two holds of one part on one instance.
func sameHold(a, b api.Hold) bool {
	return a.Whole == b.Whole && a.Bundle == b.Bundle && a.CPUMillis == b.CPUMillis && a.MemoryBytes == b.MemoryBytes && a.DiskBytes == b.DiskBytes &&
		slices.Equal(a.Cores, b.Cores) && slices.Equal(a.Devices, b.Devices)
}
