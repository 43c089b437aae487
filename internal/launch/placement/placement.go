// Package placement says which nodes, cores and GPUs one parallel launch may
// use. A placement is written by hand or built from allocations with [Of].
package placement

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxGPUs is every card of the largest instances, on the most nodes that a claim can have.
const maxGPUs = api.MaxParts * api.MaxDevices

// Placement says where one parallel launch may run. The order of every list is kept.
type Placement struct {
	// Nodes may be empty, which leaves the choice to the launcher.
	Nodes []string `json:"nodes"`
	// Cores has node-local core numbers for each node, or one list if there are no nodes.
	Cores [][]int `json:"cores"`
	// GPUs is the total of the launch, not a number for each task or node.
	GPUs *int `json:"gpus"`
	// GPUIDs are node-local indices. It is nil if they are left to the launcher,
	// or if they were given by node and lie on several nodes.
	GPUIDs []int `json:"gpu_ids"`
	// GPUIDsByNode is shaped like Cores. It is nil if the ids are left to the
	// launcher, or were given as one list for several nodes.
	GPUIDsByNode [][]int `json:"gpu_ids_by_node"`
	TotalCores   *int    `json:"total_cores"`
}

// Check returns the placement with its node names trimmed, and with the fields
// that follow from the others filled in. The result passes Check again.
func (p Placement) Check() (Placement, api.Problems) {
	r := new(launch.Report)
	if !r.CheckCount(launch.AtPlacement.Field("nodes"), "node", max(len(p.Nodes), len(p.Cores)), api.MaxParts) {
		return p, r.Problems
	}
	p.Nodes = checkNodes(r, p.Nodes)
	p.TotalCores = new(checkCores(r, p))
	p = checkGPUs(r, p)
	return p, r.Problems
}

// checkNodes returns the names without the spaces around them.
func checkNodes(r *launch.Report, given []string) []string {
	nodes := make([]string, len(given))
	seen := map[string]bool{}
	for i, name := range given {
		at := launch.AtPlacement.Field("nodes").Index(i)
		name = strings.TrimSpace(name)
		if checkNodeName(r, at, name) && seen[name] {
			r.Failf(at, "Duplicate node",
				"%s is listed twice. List it once, with all its cores in one list.", spell.Quote(name))
		}
		seen[name] = true
		nodes[i] = name
	}
	return nodes
}

func checkNodeName(r *launch.Report, at api.Path, name string) bool {
	switch {
	case name == "":
		r.Failf(at, "Empty node name", "The node has no name. Write its host name.")
	case !launch.IsHostName(name):
		r.Failf(at, "Invalid node name",
			"%s is not a host name, and a launcher could read it as a list, a range or a file. "+
				"Use up to 253 letters, digits, dots, dashes and underscores, with no dot or dash first.",
			spell.Quote(name))
	default:
		return true
	}
	return false
}

// checkCores returns the number of cores on all nodes.
func checkCores(r *launch.Report, p Placement) int {
	at := launch.AtPlacement.Field("cores")
	total := 0
	for i, cores := range p.Cores {
		if len(cores) == 0 {
			r.Failf(at.Index(i), "Node without cores",
				"This list has no core. Add one, or remove the list and its node.")
		}
		r.CheckIndices(at.Index(i), "core", cores, api.MaxCores)
		total += len(cores)
	}
	checkOneListPerNode(r, at, "core", len(p.Cores), len(p.Nodes))
	if p.TotalCores != nil && *p.TotalCores != total {
		r.Failf(launch.AtPlacement.Field("total_cores"), "Wrong total of cores",
			"total_cores is %d, but cores lists %d. Leave it out: it is worked out.", *p.TotalCores, total)
	}
	return total
}

func checkOneListPerNode(r *launch.Report, at api.Path, noun string, lists, nodes int) bool {
	valid := lists == max(nodes, 1)
	if !valid {
		r.Failf(at, "Wrong number of "+noun+" lists",
			"This has %s for %s. Give one list for each node, or exactly one if no node is named.",
			spell.Count(lists, "list"), spell.Count(nodes, "node"))
	}
	return valid
}

// checkGPUs returns the placement with its total of GPUs, and with each form of their ids that can be worked out.
func checkGPUs(r *launch.Report, p Placement) Placement {
	gpus := ptr.Deref(p.GPUs, 0)
	switch {
	case gpus < 0 || gpus > maxGPUs:
		r.Failf(launch.AtPlacement.Field("gpus"), "Invalid number of GPUs",
			"gpus is %d. Write the total that the launch needs, from 0 for none to the limit of %s.",
			gpus, spell.Int(maxGPUs))
	case p.GPUIDsByNode != nil:
		p.GPUIDs, gpus = checkGPUIDsByNode(r, p)
	case p.GPUIDs != nil:
		at := launch.AtPlacement.Field("gpu_ids")
		r.CheckIndices(at, "GPU id", p.GPUIDs, api.MaxDevices)
		checkOneIDPerGPU(r, at, len(p.GPUIDs), gpus)
		if len(p.GPUIDs) == 0 || len(p.Cores) == 1 {
			p.GPUIDsByNode = slices.Repeat([][]int{p.GPUIDs}, len(p.Cores))
		}
	}
	p.GPUs = &gpus
	return p
}

// checkGPUIDsByNode returns the ids as one list, or nil if they lie on several nodes, and their number.
func checkGPUIDsByNode(r *launch.Report, p Placement) (flat []int, total int) {
	at := launch.AtPlacement.Field("gpu_ids_by_node")
	if !checkOneListPerNode(r, at, "GPU id", len(p.GPUIDsByNode), len(p.Nodes)) {
		return nil, 0
	}
	flat = []int{}
	for i, ids := range p.GPUIDsByNode {
		r.CheckIndices(at.Index(i), "GPU id", ids, api.MaxDevices)
		if len(ids) > 0 {
			flat = ids
		}
		total += len(ids)
	}
	if len(flat) < total {
		flat = nil
	}
	checkOneIDPerGPU(r, at, total, ptr.Deref(p.GPUs, total))
	if p.GPUIDs != nil && (flat == nil || !slices.Equal(p.GPUIDs, flat)) {
		r.Failf(launch.AtPlacement.Field("gpu_ids"), "Conflicting GPU ids",
			"gpu_ids and gpu_ids_by_node name different GPUs. Keep one of them.")
	}
	return flat, total
}

func checkOneIDPerGPU(r *launch.Report, at api.Path, ids, gpus int) {
	if ids != gpus {
		r.Failf(at, "Wrong number of GPU ids",
			"This lists %s, but gpus is %d. Give one id for each GPU, or set gpus = %d.",
			spell.Count(ids, "id"), gpus, ids)
	}
}
