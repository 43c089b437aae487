package launch

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,252}$`)

// checkVisibility checks the options that say how the machine names its GPUs.
func (j *job) checkVisibility() {
	if name := j.GPUEnvVar; name != nil && !variableName.MatchString(*name) {
		j.failf(atOptions.Field("gpu_env_var"), "Invalid variable name", `%s is not the name of an environment variable. Write one such as "CUDA_VISIBLE_DEVICES".`, spell.Quote(*name))
	}
	at := atOptions.Field("gpu_device_names")
	if !j.fewEnough(at, "device name", len(j.GPUDeviceNames), api.MaxDevices) {
		return
	}
	for i, name := range j.GPUDeviceNames {
		if j.listItem(at.Index(i), "device name", name) && slices.Contains(j.GPUDeviceNames[:i], name) {
			j.failf(at.Index(i), "Duplicate device name", "%s is listed twice, so two ids would mean one GPU. List each once.", spell.Quote(name))
		}
	}
}

// visibility is the assignment that shows tasks their GPUs and no others, for
// launchers that do not hand GPUs out themselves. It is "" if there is none.
func (j *job) visibility() string {
	switch {
	case j.GPUEnvVar == nil && j.gpus > 0:
		j.failf(atOptions.Field("gpu_env_var"), "No way to confine GPUs", "The launcher %s does not hand out GPUs, so the tasks would see them all. "+
			`Set the option gpu_env_var to the variable that hides the others, such as "CUDA_VISIBLE_DEVICES".`, *j.Launcher)
		return ""
	case j.GPUEnvVar == nil:
		j.warnf("The launch has no GPUs, but any that the node has stay visible to it. Set the option gpu_env_var to hide them.")
		j.ignores("gpu_device_names", len(j.GPUDeviceNames) > 0)
		return ""
	case j.gpus == 0 && *j.GPUEnvVar == "ZE_AFFINITY_MASK":
		j.warnf("An empty ZE_AFFINITY_MASK may show every GPU instead of none.")
	}
	return *j.GPUEnvVar + "=" + strings.Join(j.deviceNames(j.sharedGPUIDs()), ",")
}

// sharedGPUIDs is the one list of GPU ids that every node is given.
func (j *job) sharedGPUIDs() []int {
	switch {
	case j.gpus == 0:
		return nil
	case j.GPUIDsByNode == nil && j.GPUIDs == nil:
		j.failf(atPlacement.Field("gpu_ids"), "GPU ids needed", "The launcher %s does not pick GPUs, and a guess could take those of another launch. "+
			"Set gpu_ids, or build the placement from a reservation with placement_of.", *j.Launcher)
		return nil
	case j.GPUIDsByNode == nil:
		j.warnf("One list of gpu_ids is given for %d nodes, so the GPUs %s are exposed on each of them. Give gpu_ids_by_node to be exact.", len(j.Nodes), commaList(j.GPUIDs))
		return j.GPUIDs
	}
	first := j.GPUIDsByNode[0]
	for i, ids := range j.GPUIDsByNode[:len(j.bindings)] {
		if !slices.Equal(slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(first))) {
			j.failf(atPlacement.Field("gpu_ids_by_node").Index(i), "GPU ids differ between nodes", "Every node is given the same GPU ids, but %s has [%s] and %s has [%s]. "+
				"Reserve whole instances, or launch on each node separately.", j.Nodes[0], commaList(first), j.Nodes[i], commaList(ids))
			break
		}
	}
	return first
}

func (j *job) deviceNames(ids []int) []string {
	devices := ptr.Deref(j.GPUsPerNode, api.MaxIndex+1)
	if len(j.GPUDeviceNames) > 0 {
		devices = len(j.GPUDeviceNames)
	}
	var names []string
	for _, id := range ids {
		switch {
		case id >= devices:
			j.failf(atPlacement.Field("gpu_ids"), "GPU id out of range", "The GPU id %d does not exist on a node with %s, counted from 0. "+
				"Correct the id, or the options gpus_per_node and gpu_device_names.", id, spell.Count(devices, "GPU"))
		case len(j.GPUDeviceNames) > 0:
			names = append(names, j.GPUDeviceNames[id])
		default:
			names = append(names, strconv.Itoa(id))
		}
	}
	return names
}
