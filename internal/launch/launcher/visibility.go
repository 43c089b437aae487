package launcher

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,252}$`)

// checkVisibilityOptions checks the options that say how the machine names its GPUs.
func checkVisibilityOptions(r *launch.Report, options Options) {
	if options.GPUEnvVar != nil && !variableName.MatchString(*options.GPUEnvVar) {
		r.Failf(launch.AtOptions.Field("gpu_env_var"), "Invalid variable name",
			`%s is not the name of an environment variable. Write one such as "CUDA_VISIBLE_DEVICES".`,
			spell.Quote(*options.GPUEnvVar))
	}
	at := launch.AtOptions.Field("gpu_device_names")
	names := options.GPUDeviceNames
	if !r.CheckCount(at, "device name", len(names), api.MaxDevices) {
		return
	}
	for i, name := range names {
		if r.CheckListItem(at.Index(i), "device name", name) && slices.Contains(names[:i], name) {
			r.Failf(at.Index(i), "Duplicate device name",
				"%s is listed twice, so two ids would mean one GPU. List each once.", spell.Quote(name))
		}
	}
}

// gpuVariable returns the variable that shows tasks their GPUs and no others,
// for launchers that do not hand out GPUs themselves. It returns false if the
// options name no such variable.
func gpuVariable(r *launch.Report, j job) (launch.Variable, bool) {
	name := j.options.GPUEnvVar
	switch {
	case name == nil && j.gpus > 0:
		r.Failf(launch.AtOptions.Field("gpu_env_var"), "No way to confine GPUs",
			"The launcher %s does not hand out GPUs, so the tasks would see them all. Set the option gpu_env_var "+
				`to the variable that hides the others, such as "CUDA_VISIBLE_DEVICES".`, j.launcher)
		return launch.Variable{}, false
	case name == nil:
		r.Warnf("The launch has no GPUs, but any that the node has stay visible to it. " +
			"Set the option gpu_env_var to hide them.")
		if len(j.options.GPUDeviceNames) > 0 {
			warnOfUnusedOption(r, j, "gpu_device_names")
		}
		return launch.Variable{}, false
	case j.gpus == 0 && *name == "ZE_AFFINITY_MASK":
		r.Warnf("An empty ZE_AFFINITY_MASK may show every GPU instead of none.")
	}
	return launch.Variable{Name: *name, Value: gpuList(r, j.options, commonGPUIDs(r, j))}, true
}

// commonGPUIDs returns the one list of GPU ids that every node is given.
func commonGPUIDs(r *launch.Report, j job) []int {
	p := j.placement
	switch {
	case j.gpus == 0:
		return nil
	case p.GPUIDsByNode == nil && p.GPUIDs == nil:
		r.Failf(launch.AtPlacement.Field("gpu_ids"), "GPU ids needed",
			"The launcher %s does not pick GPUs, and a guess could take those of another launch. "+
				"Set gpu_ids, or build the placement from a reservation with placement_of.", j.launcher)
		return nil
	case p.GPUIDsByNode == nil:
		r.Warnf("One list of gpu_ids is given for %d nodes, so the GPUs %s are exposed on each of them. "+
			"Give gpu_ids_by_node to be exact.", len(p.Nodes), launch.JoinNumbers(p.GPUIDs))
		return p.GPUIDs
	}
	first := p.GPUIDsByNode[0]
	for i, ids := range p.GPUIDsByNode[:len(j.bindings)] {
		if !slices.Equal(slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(first))) {
			r.Failf(launch.AtPlacement.Field("gpu_ids_by_node").Index(i), "GPU ids differ between nodes",
				"Every node is given the same GPU ids, but %s has [%s] and %s has [%s]. "+
					"Reserve whole instances, or launch on each node separately.",
				p.Nodes[0], launch.JoinNumbers(first), p.Nodes[i], launch.JoinNumbers(ids))
			break
		}
	}
	return first
}

// gpuList writes GPU ids as the machine names them.
func gpuList(r *launch.Report, options Options, ids []int) string {
	if len(options.GPUDeviceNames) == 0 {
		if options.GPUsPerNode != nil {
			checkGPUIDsBelow(r, ids, *options.GPUsPerNode)
		}
		return launch.JoinNumbers(ids)
	}
	if !checkGPUIDsBelow(r, ids, len(options.GPUDeviceNames)) {
		return ""
	}
	var names []string
	for _, id := range ids {
		names = append(names, options.GPUDeviceNames[id])
	}
	return strings.Join(names, ",")
}

// checkGPUIDsBelow reports whether a node with so many GPUs has all of the ids.
func checkGPUIDsBelow(r *launch.Report, ids []int, gpusPerNode int) bool {
	missing := slices.IndexFunc(ids, func(id int) bool { return id >= gpusPerNode })
	if missing >= 0 {
		r.Failf(launch.AtPlacement.Field("gpu_ids"), "GPU id out of range",
			"The GPU id %d does not exist on a node with %s, counted from 0. "+
				"Correct the id, or the options gpus_per_node and gpu_device_names.",
			ids[missing], spell.Count(gpusPerNode, "GPU"))
	}
	return missing < 0
}
