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

const (
	cudaVariable = "CUDA_VISIBLE_DEVICES"
	rocrVariable = "ROCR_VISIBLE_DEVICES"
)

// safeUUID rules out what a runtime would read as a list or, from its first digits, as an index.
var safeUUID = regexp.MustCompile(`^[A-Za-z][^,\s]*$`)

// OnHost renders an allocation for a process that runs directly on its instance.
func OnHost(allocation api.Allocation, host Host) (Process, api.Problems) {
	r := new(Report)
	g := CheckGrant(r, AtAllocation, allocation)
	env := Environment(r, g.Devices, host)
	return Process{Env: env, Warnings: r.Warnings}, r.Problems
}

// Environment returns the variables that show a process these devices and hide
// the host's others. Even when it reports a problem, no variable names hardware
// that was not granted.
func Environment(r *Report, devices []Device, host Host) []Variable {
	if slices.ContainsFunc(devices, Device.IsShared) {
		r.Warnf("The command sees all of a card of which only a part is reserved. " +
			"Nothing keeps it to its part of the compute or memory.")
	}
	byClass := ByClass(devices)
	var env []Variable
	for _, class := range api.AcceleratorClasses() {
		switch {
		case len(byClass[class]) > 0:
			env = append(env, showCards(r, byClass[class], host)...)
		case slices.Contains(host.Classes, class):
			env = append(env, hideClass(r, class)...)
		}
	}
	if !slices.ContainsFunc(env, func(v Variable) bool { return v.Name == cudaVariable }) {
		// HIP reads this variable too, so an empty one would hide AMD's cards.
		env = append(env, Variable{cudaVariable, renumbered(byClass[api.AMDGPU])})
	}
	return env
}

// showCards returns the variables that select cards of one class.
func showCards(r *Report, cards []Device, host Host) []Variable {
	first := cards[0]
	switch class := first.Class; {
	case class == api.GPU:
		// By default CUDA counts from the fastest card, while nvidia-smi counts by bus.
		return []Variable{{cudaVariable, cardList(r, cards)}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}
	case class == api.AMDGPU:
		// HIP counts among the cards that ROCr shows it.
		return []Variable{{rocrVariable, cardList(r, cards)}, {"HIP_VISIBLE_DEVICES", renumbered(cards)}}
	case class == api.TPU:
		return []Variable{TPUChips(cards)}
	case class == api.HabanaGaudi:
		return []Variable{GaudiModules(r, cards)}
	case class == api.NPU && AllAscend(cards):
		return []Variable{{"ASCEND_RT_VISIBLE_DEVICES", JoinNumbers(Indices(cards))}}
	case class == api.Neuron && NeuronCores(cards) != nil:
		WarnOfNeuronGaps(r, cards)
		return []Variable{{"NEURON_RT_VISIBLE_CORES", cpuset.New(NeuronCores(cards)...).String()}}
	case class != api.AppleSilicon && !host.Whole:
		r.Failf(first.At, "No way to confine the cards",
			"No variable is known to show a process some %s cards and hide the rest. "+
				"Reserve the whole instance, or run in a container.", spell.Quote(first.Model))
	}
	return nil
}

func hideClass(r *Report, class api.Class) []Variable {
	switch class {
	case api.GPU:
		return []Variable{{cudaVariable, ""}}
	case api.AMDGPU:
		return []Variable{{rocrVariable, ""}}
	default:
		r.Warnf("The instance's %s devices are not reserved, "+
			"but no variable is known to hide them all from the command.", class)
		return nil
	}
}

// cardList names GPUs by UUID if each has one, because indices can change at a
// reboot. A MIG partition is named by its own UUID, or else is left out.
func cardList(r *Report, cards []Device) string {
	lacksUUID := func(d Device) bool { return d.UUID == "" || d.UUID == strconv.Itoa(d.Index) }
	byUUID := !slices.ContainsFunc(cards, lacksUUID)
	var names []string
	for _, d := range cards {
		name := strconv.Itoa(d.Index)
		switch {
		case d.Kind == MIGPartition && (!d.HasPartitionUUID() || !safeUUID.MatchString(d.UUID)):
			r.Failf(d.At, "MIG partition without a UUID", "The card %d would expose other people's partitions too. "+
				"Run in a container, and name the partition's UUID.", d.Index)
			continue
		case d.Kind == MIGPartition, byUUID && safeUUID.MatchString(d.UUID):
			name = d.UUID
		case byUUID:
			r.Failf(d.At.Field("uuid"), "Invalid UUID", "The UUID %s of the card %d could be read as some other card. "+
				`Record the one that the driver shows, which starts with "GPU-", or none.`,
				spell.Quote(d.UUID), d.Index)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// renumbered lists the numbers that cards have once all others are hidden: 0, 1 and so on.
func renumbered(cards []Device) string {
	numbers := Indices(cards)
	for i := range numbers {
		numbers[i] = i
	}
	return JoinNumbers(numbers)
}
