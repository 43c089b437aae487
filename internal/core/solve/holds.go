package solve

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// PlacedPart is the holds of the part at a position in the demand.
type PlacedPart struct {
	Position int
	Holds    []api.Hold
}

// SpansHosts reports whether the part is a TPU slice on several hosts, to which the strategy does not apply.
func (p PlacedPart) SpansHosts() bool { return len(p.Holds) > 1 }

// HoldsOf lists the holds of all the parts.
func HoldsOf(parts []PlacedPart) []api.Hold {
	var holds []api.Hold
	for _, p := range parts {
		holds = append(holds, p.Holds...)
	}
	return holds
}

// holdsFor hands the assignments of each shape to its parts in the order of their nodes'
// names, so that equal neighbours land together. It also pins their cores.
func holdsFor(assignments []assignment) []PlacedPart {
	slices.SortStableFunc(assignments, func(a, b assignment) int { return ledger.CompareNames(a.state, b.state) })
	parts := make([]PlacedPart, 0, len(assignments))
	handedOut := map[*Shape]int{}
	for run := range ledger.Runs(assignments, func(a, b assignment) bool { return a.state == b.state }) {
		var freeCores []int
		if slices.ContainsFunc(run, func(a assignment) bool { return a.shape.Takes.Cores > 0 }) {
			freeCores = run[0].state.FreeCores()
		}
		for _, a := range run {
			h := a.hold()
			if !h.Whole {
				h.Cores, freeCores = pinCores(freeCores, int(a.shape.Takes.Cores))
			}
			parts = append(parts, PlacedPart{a.shape.positions[handedOut[a.shape]], []api.Hold{h}})
			handedOut[a.shape]++
		}
	}
	return parts
}

// hold converts an assignment to the form that is stored, without its part's key and its pinned cores.
func (a assignment) hold() api.Hold {
	node := a.state.Node
	if a.shape.Part.Whole {
		return node.WholeHold()
	}
	h := api.Hold{
		Instance:    node.Name,
		Bundle:      a.state.BundleIndex(),
		CPUMillis:   a.shape.Takes.Millis,
		MemoryBytes: a.shape.Takes.Memory,
		DiskBytes:   a.shape.Takes.Disk,
	}
	for _, need := range a.shape.Needs {
		first := len(h.Devices)
		for _, piece := range a.pieces[first : first+need.pieces] {
			h.Devices = append(h.Devices, need.deviceHold(node, piece))
		}
		slices.SortFunc(h.Devices[first:], func(x, y api.DeviceHold) int {
			return cmp.Or(x.Index-y.Index, x.Start-y.Start)
		})
	}
	return h
}

// pinCores takes the first unbroken range of free cores that is long enough, or else the lowest cores.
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
