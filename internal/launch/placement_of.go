package launch

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// PlacementOf merges allocations by instance, in order of first use, into a
// checked placement. They must have exclusive cores, and no device but whole GPUs.
func PlacementOf(allocations []api.Allocation) (Placement, api.Problems) {
	m := merger{position: map[string]int{}, taken: map[piece]bool{}}
	if len(allocations) == 0 {
		m.failf(atAllocations, "No allocations", "The list is empty, so there is nowhere to launch. Pass the allocations of at least one request.")
	}
	if m.fewEnough(atAllocations, "allocation", len(allocations), api.MaxParts) {
		for i, a := range allocations {
			m.add(m.grant(atAllocations.Index(i), a))
		}
	}
	if m.failed() {
		return Placement{}, m.problems
	}
	return m.merged.Check()
}

type merger struct {
	report
	merged   Placement
	position map[string]int // of each instance in merged.Nodes
	taken    map[piece]bool
	class    api.Class // of the GPUs so far
}

// piece is a core or a GPU of one node.
type piece struct {
	what         string
	node, number int
}

func (m *merger) add(g grant) {
	node, seen := m.position[g.instance]
	if !seen {
		m.node(g.at.Field("instance"), g.instance)
		node = len(m.merged.Nodes)
		m.position[g.instance] = node
		m.merged.Nodes = append(m.merged.Nodes, g.instance)
		m.merged.Cores = append(m.merged.Cores, nil)
		m.merged.GPUIDsByNode = append(m.merged.GPUIDsByNode, []int{})
	}
	if len(g.cores) == 0 {
		m.failf(g.at.Field("cores"), "No exclusive cores", "The allocation on %s has no exclusive cores to bind tasks to. "+
			"Ask for whole cores with no higher limit: cpu = 4 in a request, or CPU = 4000 in a bundle.", spell.Quote(g.instance))
	}
	m.take(g.at.Field("cores"), "core", node, &m.merged.Cores[node], g.cores...)
	for _, d := range g.devices {
		if m.indexed(d) && m.wholeGPU(d) {
			m.take(d.at, "GPU", node, &m.merged.GPUIDsByNode[node], d.index)
		}
	}
}

func (m *merger) take(at api.Path, what string, node int, list *[]int, numbers ...int) {
	for _, n := range numbers {
		if m.taken[piece{what, node, n}] {
			m.failf(at, "Overlapping allocations", "The %s %d of %s is listed twice. Pass each allocation once, and not a group's "+
				"together with those of a reservation inside it.", what, n, spell.Quote(m.merged.Nodes[node]))
			return
		}
		m.taken[piece{what, node, n}] = true
		*list = append(*list, n)
	}
}

func (m *merger) wholeGPU(d device) bool {
	const without = "To launch on its cores alone, pass merge(allocation, { devices = [] })."
	switch {
	case d.class != api.GPU && d.class != api.AMDGPU:
		m.failf(d.at, "Not a GPU", "Launchers know only GPUs, and this device is of the class %s. %s", d.class, without)
	case d.cut != wholeCard:
		m.failf(d.at, "Not a whole GPU", "Launchers hand out whole cards, and others may hold the rest of card %d. Reserve whole cards. %s", d.index, without)
	case m.class != "" && m.class != d.class:
		m.failf(d.at, "GPUs of two classes", "A launch numbers its GPUs in one way, but these are of the classes %s and %s. Launch each class on its own.", m.class, d.class)
	default:
		m.class = d.class
		return true
	}
	return false
}
