package placement

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Of merges allocations by instance, in order of first use, into a checked
// placement. They must have exclusive cores, and no device but whole GPUs.
func Of(allocations []api.Allocation) (Placement, api.Problems) {
	r := new(launch.Report)
	var p Placement
	var allDevices []launch.Device
	for _, node := range launch.GroupByInstance(r, allocations) {
		checkNodeName(r, node.Grants[0].At.Field("instance"), node.Instance)
		for _, g := range node.Grants {
			checkHasCores(r, g)
		}
		devices := node.Devices()
		allDevices = append(allDevices, devices...)
		p.Nodes = append(p.Nodes, node.Instance)
		p.Cores = append(p.Cores, node.Cores())
		p.GPUIDsByNode = append(p.GPUIDsByNode, launch.NonNil(launch.Indices(devices)))
	}
	checkWholeGPUsOfOneClass(r, allDevices)
	if r.Failed() {
		return Placement{}, r.Problems
	}
	return p.Check()
}

func checkHasCores(r *launch.Report, g launch.Grant) {
	if len(g.Cores) == 0 {
		r.Failf(g.At.Field("cores"), "No exclusive cores",
			"The allocation on %s has no exclusive cores to bind tasks to. Ask for whole cores with no higher limit: "+
				"cpu = 4 in a request, or CPU = 4000 in a bundle.", spell.Quote(g.Instance))
	}
}

func checkWholeGPUsOfOneClass(r *launch.Report, devices []launch.Device) {
	const coresAlone = "To launch on its cores alone, pass merge(allocation, { devices = [] })."
	var class api.Class
	for _, d := range devices {
		switch {
		case !r.CheckHasIndex(d):
		case d.Class != api.GPU && d.Class != api.AMDGPU:
			r.Failf(d.At, "Not a GPU",
				"Launchers know only GPUs, and this device is of the class %s. %s", d.Class, coresAlone)
		case d.Kind != launch.WholeCard:
			r.Failf(d.At, "Not a whole GPU", "Launchers hand out whole cards, and others may hold the rest of "+
				"card %d. Reserve whole cards. %s", d.Index, coresAlone)
		case class != "" && class != d.Class:
			r.Failf(d.At, "GPUs of two classes", "A launch numbers its GPUs in one way, but these are of the "+
				"classes %s and %s. Launch each class on its own.", class, d.Class)
		default:
			class = d.Class
		}
	}
}
