package launch

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Node is all that a list of allocations has on one instance.
type Node struct {
	Instance string
	Grants   []Grant // at least one
}

// Cores lists the exclusive cores of the node's grants, in their order.
func (n Node) Cores() []int {
	var cores []int
	for _, g := range n.Grants {
		cores = append(cores, g.Cores...)
	}
	return cores
}

// Devices lists the devices of the node's grants, in their order.
func (n Node) Devices() []Device {
	var devices []Device
	for _, g := range n.Grants {
		devices = append(devices, g.Devices...)
	}
	return devices
}

// GroupByInstance checks allocations and groups them by instance, in order of
// first use. It refuses a core, card or MIG partition that is listed twice.
// It passes over allocations that have only seats.
func GroupByInstance(r *Report, allocations []api.Allocation) []Node {
	if len(allocations) == 0 {
		r.Failf(AtAllocations, "No allocations",
			"The list is empty, so there is nowhere to launch. Pass the allocations of at least one request.")
	}
	if !r.CheckCount(AtAllocations, "allocation", len(allocations), api.MaxParts) {
		return nil
	}
	var nodes []Node
	position := map[string]int{}
	for i, a := range allocations {
		if a.IsOnlySeats() {
			continue
		}
		if _, seen := position[a.Instance]; !seen {
			position[a.Instance] = len(nodes)
			nodes = append(nodes, Node{Instance: a.Instance})
		}
		node := &nodes[position[a.Instance]]
		node.Grants = append(node.Grants, CheckGrant(r, AtAllocations.Index(i), a))
	}
	if len(nodes) == 0 && len(allocations) > 0 {
		r.Failf(AtAllocations, "Only seats", "These allocations have only devices of the class CUSTOM, so there is "+
			"nowhere to launch. Pass the allocations of a request for cores or cards.")
	}
	for _, node := range nodes {
		if !r.CheckCount(node.Grants[0].At.Field("devices"), "device", len(node.Devices()), maxGrantDevices) {
			return nil
		}
		checkCoresDiffer(r, node)
		checkDevicesDiffer(r, node)
	}
	return nodes
}

func checkCoresDiffer(r *Report, node Node) {
	seen := map[int]bool{}
	for _, g := range node.Grants {
		repeated := slices.IndexFunc(g.Cores, func(core int) bool { return seen[core] })
		if repeated >= 0 {
			refuseOverlap(r, g.At.Field("cores"), "core", g.Cores[repeated], node)
		}
		for _, core := range g.Cores {
			seen[core] = true
		}
	}
}

func checkDevicesDiffer(r *Report, node Node) {
	type location struct {
		class        api.Class
		index, start int
	}
	seen := map[location]bool{}
	for _, d := range node.Devices() {
		if d.IsShared() || d.Index == NoIndex {
			continue
		}
		here := location{d.Class, d.Index, d.Start}
		if seen[here] {
			refuseOverlap(r, d.At, string(d.Class), d.Index, node)
		}
		seen[here] = true
	}
}

func refuseOverlap(r *Report, at api.Path, noun string, number int, node Node) {
	r.Failf(at, "Overlapping allocations", "The %s %d of %s is listed twice. Pass each allocation once, "+
		"and not a group's together with those of a reservation inside it.", noun, number, spell.Quote(node.Instance))
}
