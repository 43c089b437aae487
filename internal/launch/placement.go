package launch

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// hostname keeps out what launchers read as syntax: a comma adds hosts, and
// srun takes brackets for a range and anything with a slash for a file.
var hostname = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)

// Placement says where one parallel launch may run. The order of every list is
// kept. Once checked, it has GPUs and TotalCores, and passes the check again.
type Placement struct {
	// Nodes may be empty, which leaves the choice to the launcher.
	Nodes []string `json:"nodes"`
	// Cores has node-local core numbers for each node, or one list if there are no nodes.
	Cores [][]int `json:"cores"`
	// GPUs is the total of the launch, not a number for each task or node.
	GPUs *int `json:"gpus"`
	// GPUIDs are node-local indices. It is nil if they are left to the launcher
	// or, given by node, lie on several nodes.
	GPUIDs []int `json:"gpu_ids"`
	// GPUIDsByNode is shaped like Cores. It is nil if the ids are left to the
	// launcher, or were given as one list for several nodes.
	GPUIDsByNode [][]int `json:"gpu_ids_by_node"`
	TotalCores   *int    `json:"total_cores"`
}

// Check gives the placement with its node names trimmed and the fields that
// follow from the others filled in.
func (p Placement) Check() (Placement, api.Problems) {
	var r report
	checked := r.placement(p)
	return checked, r.problems
}

func (r *report) placement(p Placement) Placement {
	if !r.fewEnough(atPlacement.Field("nodes"), "node", max(len(p.Nodes), len(p.Cores)), api.MaxParts) {
		return p
	}
	p.Nodes = r.nodes(p.Nodes)
	total := r.coreSets(p)
	if p.TotalCores != nil && *p.TotalCores != total {
		r.failf(atPlacement.Field("total_cores"), "Wrong total of cores", "total_cores is %d, but cores lists %d. Leave it out: it is worked out.", *p.TotalCores, total)
	}
	p.TotalCores = &total
	r.placeGPUs(&p)
	return p
}

func (r *report) nodes(given []string) []string {
	nodes, seen := make([]string, len(given)), map[string]bool{}
	for i, name := range given {
		at := atPlacement.Field("nodes").Index(i)
		nodes[i] = strings.TrimSpace(name)
		if r.node(at, nodes[i]) && seen[nodes[i]] {
			r.failf(at, "Duplicate node", "%s is listed twice. List it once, with all its cores in one list.", spell.Quote(nodes[i]))
		}
		seen[nodes[i]] = true
	}
	return nodes
}

func (r *report) node(at api.Path, name string) bool {
	switch {
	case name == "":
		r.failf(at, "Empty node name", "The node has no name. Write its host name.")
	case !hostname.MatchString(name):
		r.failf(at, "Invalid node name", "%s is not a host name, and a launcher could read it as a list, a range or a file. "+
			"Use up to 253 letters, digits, dots, dashes and underscores, with no dot or dash first.", spell.Quote(name))
	default:
		return true
	}
	return false
}

// coreSets checks the cores and counts them.
func (r *report) coreSets(p Placement) (total int) {
	at := atPlacement.Field("cores")
	for i, cores := range p.Cores {
		if len(cores) == 0 {
			r.failf(at.Index(i), "Node without cores", "This list has no core. Add one, or remove the list and its node.")
		}
		r.indices(at.Index(i), "core", cores, api.MaxCores)
		total += len(cores)
	}
	r.onePerNode(at, "core", len(p.Cores), len(p.Nodes))
	return total
}

func (r *report) onePerNode(at api.Path, what string, lists, nodes int) bool {
	if lists != max(nodes, 1) {
		r.failf(at, "Wrong number of "+what+" lists", "This has %s for %s. Give one list for each node, or exactly one if no node is named.",
			spell.Count(lists, "list"), spell.Count(nodes, "node"))
	}
	return lists == max(nodes, 1)
}

func (r *report) placeGPUs(p *Placement) {
	gpus := ptr.Deref(p.GPUs, 0)
	switch {
	case gpus < 0 || gpus > api.MaxParts*api.MaxDevices:
		r.failf(atPlacement.Field("gpus"), "Invalid number of GPUs", "gpus is %d. Write the total that the launch needs, from 0 for none to the limit of %s.",
			gpus, spell.Int(api.MaxParts*api.MaxDevices))
	case p.GPUIDsByNode != nil:
		gpus = r.gpusByNode(p)
	case p.GPUIDs != nil:
		r.indices(atPlacement.Field("gpu_ids"), "GPU id", p.GPUIDs, api.MaxDevices)
		r.countsGPUs(atPlacement.Field("gpu_ids"), len(p.GPUIDs), gpus)
		if len(p.GPUIDs) == 0 || len(p.Cores) == 1 {
			p.GPUIDsByNode = slices.Repeat([][]int{p.GPUIDs}, len(p.Cores))
		}
	}
	p.GPUs = &gpus
}

// gpusByNode checks the ids of each node, fills in the flat list and gives the total.
func (r *report) gpusByNode(p *Placement) (total int) {
	at := atPlacement.Field("gpu_ids_by_node")
	if !r.onePerNode(at, "GPU id", len(p.GPUIDsByNode), len(p.Nodes)) {
		return 0
	}
	flat := []int{}
	for i, ids := range p.GPUIDsByNode {
		r.indices(at.Index(i), "GPU id", ids, api.MaxDevices)
		if len(ids) > 0 {
			flat = ids
		}
		total += len(ids)
	}
	if len(flat) < total {
		flat = nil
	}
	r.countsGPUs(at, total, ptr.Deref(p.GPUs, total))
	if p.GPUIDs != nil && (flat == nil || !slices.Equal(p.GPUIDs, flat)) {
		r.failf(atPlacement.Field("gpu_ids"), "Conflicting GPU ids", "gpu_ids and gpu_ids_by_node name different GPUs. Keep one of them.")
	}
	p.GPUIDs = flat
	return total
}

func (r *report) countsGPUs(at api.Path, ids, gpus int) {
	if ids != gpus {
		r.failf(at, "Wrong number of GPU ids", "This lists %s, but gpus is %d. Give one id for each GPU, or set gpus = %d.", spell.Count(ids, "id"), gpus, ids)
	}
}
