package launch

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Host is the instance on which a plain process runs.
type Host struct {
	// Classes are those of all its cards, granted or not.
	Classes []api.Class
	// Whole says that all of it is granted, so that nothing has to be hidden.
	Whole bool
}

// Process is the environment that shows a plain process its cards and no others.
type Process struct {
	Env      []Variable
	Warnings []string
}

const cudaVariable = "CUDA_VISIBLE_DEVICES"

var (
	// uuidForm rules out what a runtime would read as a list or, from its first digits, as an index.
	uuidForm = regexp.MustCompile(`^[A-Za-z][^,\s]*$`)
	// neuronCores is the cores of one chip, for the models on which no setting changes their numbers.
	neuronCores = map[string]int{"Inf1": 4, "Inf2": 2, "Trn1": 2, "Trn1n": 2}
)

// OnHost renders an allocation for a process that runs directly on its instance.
func OnHost(allocation api.Allocation, host Host) (Process, api.Problems) {
	var r report
	byClass := map[api.Class][]device{}
	for _, d := range r.grant(atAllocation, allocation).devices {
		byClass[d.class] = append(byClass[d.class], d)
		switch d.cut {
		case migPartition:
			r.failf(d.at, "MIG partition without a UUID", "The card %d would expose other people's partitions too. Run in a container, and name the partition's UUID.", d.index)
		case timeShare, fraction:
			r.warnf("The command sees all of a card of which only a part is reserved. Nothing keeps it to its part of the compute or memory.")
		}
	}
	var env []Variable
	for _, class := range api.Classes() {
		if cards := byClass[class]; len(cards) > 0 {
			env = append(env, r.show(class, cards, host)...)
		} else if slices.Contains(host.Classes, class) {
			env = append(env, r.hide(class)...)
		}
	}
	if !slices.ContainsFunc(env, func(v Variable) bool { return v.Name == cudaVariable }) {
		// HIP reads this variable too, so an empty one would hide AMD's cards.
		env = append(env, Variable{cudaVariable, firstIndices(len(byClass[api.AMDGPU]))})
	}
	return Process{Env: env, Warnings: r.warnings}, r.problems
}

func (r *report) show(class api.Class, cards []device, host Host) []Variable {
	indices := make([]int, len(cards))
	for i, d := range cards {
		indices[i] = d.index
	}
	switch first := cards[0]; {
	case class == api.GPU:
		// CUDA counts from the fastest card by default, and nvidia-smi by bus.
		return []Variable{{cudaVariable, r.uuidsOr(cards, indices)}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}
	case class == api.AMDGPU:
		// HIP counts among the cards that ROCr shows it.
		return []Variable{{"ROCR_VISIBLE_DEVICES", r.uuidsOr(cards, indices)}, {"HIP_VISIBLE_DEVICES", firstIndices(len(cards))}}
	case class == api.TPU:
		return []Variable{{"TPU_VISIBLE_CHIPS", commaList(indices)}}
	case class == api.HabanaGaudi:
		return []Variable{{"HABANA_VISIBLE_MODULES", commaList(indices)}}
	case class == api.NPU && !slices.ContainsFunc(cards, notAscend):
		return []Variable{{"ASCEND_RT_VISIBLE_DEVICES", commaList(indices)}}
	case class == api.Neuron && neuronCores[first.model] > 0:
		return []Variable{{"NEURON_RT_VISIBLE_CORES", coreRanges(indices, neuronCores[first.model])}}
	case class != api.AppleSilicon && !host.Whole:
		r.failf(first.at, "No way to confine the cards", "No variable is known to show a process some %s cards and hide the rest. "+
			"Reserve the whole instance, or run in a container.", spell.Quote(first.model))
	}
	return nil
}

func (r *report) hide(class api.Class) []Variable {
	switch class {
	case api.GPU:
		return []Variable{{cudaVariable, ""}}
	case api.AMDGPU:
		return []Variable{{"ROCR_VISIBLE_DEVICES", ""}}
	default:
		r.warnf("The instance's %s devices are not reserved, but no variable is known to hide them all from the command.", class)
		return nil
	}
}

// uuidsOr names cards by UUID if each has one, since indices can change at a reboot.
func (r *report) uuidsOr(cards []device, indices []int) string {
	var uuids []string
	for _, d := range cards {
		if d.uuid == "" || d.uuid == strconv.Itoa(d.index) {
			return commaList(indices)
		}
		if !uuidForm.MatchString(d.uuid) {
			r.failf(d.at.Field("uuid"), "Invalid UUID", "The UUID %s of the card %d could be read as some other card. "+
				`Record the one that the driver shows, which starts with "GPU-", or none.`, spell.Quote(d.uuid), d.index)
		}
		uuids = append(uuids, d.uuid)
	}
	return strings.Join(uuids, ",")
}

func firstIndices(count int) string {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = i
	}
	return commaList(indices)
}

func coreRanges(chips []int, coresEach int) string {
	var cores []int
	for _, chip := range chips {
		for i := range coresEach {
			cores = append(cores, chip*coresEach+i)
		}
	}
	return cpuset.New(cores...).String()
}
