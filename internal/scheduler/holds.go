package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// placed is the holds of one part.
type placed struct {
	part  int
	holds []api.Hold
}

func holdsIn(parts []placed) []api.Hold {
	var holds []api.Hold
	for _, p := range parts {
		holds = append(holds, p.holds...)
	}
	return holds
}

// holdsFor gives the seats of each shape to its parts in the order of their
// sites, so that equal neighbours land together, and pins their cores.
func holdsFor(seats []seat) []placed {
	slices.SortStableFunc(seats, func(a, b seat) int {
		return cmp.Or(strings.Compare(a.site.Name, b.site.Name), a.site.bundleIndex()-b.site.bundleIndex())
	})
	parts, given := make([]placed, 0, len(seats)), map[*shape]int{}
	for run := range runs(seats, func(a, b seat) bool { return a.site == b.site }) {
		var free []int
		if slices.ContainsFunc(run, func(s seat) bool { return s.shape.takes.cores > 0 }) {
			free = run[0].site.freeCores()
		}
		for _, s := range run {
			h := s.hold()
			if !h.Whole {
				h.Cores, free = pinCores(free, int(s.shape.takes.cores))
			}
			parts = append(parts, placed{s.shape.parts[given[s.shape]], []api.Hold{h}})
			given[s.shape]++
		}
	}
	return parts
}

// hold translates a seat into the ledger's terms, but for its key and core numbers.
func (s seat) hold() api.Hold {
	if s.shape.Whole {
		return s.site.wholeHold()
	}
	takes := s.shape.takes
	h := api.Hold{Instance: s.site.Name, Bundle: s.site.bundleIndex(), CPUMillis: takes.millis, MemoryBytes: takes.memory, DiskBytes: takes.disk}
	for _, n := range s.shape.needs {
		first := len(h.Devices)
		for _, p := range s.pieces[first : first+n.pieces] {
			h.Devices = append(h.Devices, n.deviceHold(s.site.machine, p))
		}
		slices.SortFunc(h.Devices[first:], func(a, b api.DeviceHold) int { return cmp.Or(a.Index-b.Index, a.Start-b.Start) })
	}
	return h
}

// pinCores takes the first unbroken range of free cores that is long enough, else the lowest.
func pinCores(free []int, count int) (pinned, rest []int) {
	if count == 0 {
		return nil, free
	}
	first := 0
	for i := 0; i+count <= len(free); i++ {
		if free[i+count-1]-free[i] == count-1 {
			first = i
			break
		}
	}
	pinned = slices.Clone(free[first : first+count])
	return pinned, slices.Delete(free, first, first+count)
}
