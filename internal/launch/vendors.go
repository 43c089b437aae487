package launch

import (
	"slices"
	"strings"

	"k8s.io/utils/cpuset"
)

// neuronCoresPerChip has the models on which no setting changes the number of cores.
var neuronCoresPerChip = map[string]int{"Inf1": 4, "Inf2": 2, "Trn1": 2, "Trn1n": 2}

// NeuronCores lists the NeuronCores of some chips of one model. It returns nil if their numbers are not known.
func NeuronCores(chips []Device) []int {
	perChip := neuronCoresPerChip[chips[0].Model]
	var cores []int
	for _, chip := range Indices(chips) {
		for i := range perChip {
			cores = append(cores, chip*perChip+i)
		}
	}
	return cores
}

// WarnOfNeuronGaps warns of chips that are not neighbours, which the Neuron runtime cannot use together.
func WarnOfNeuronGaps(r *Report, chips []Device) {
	indices := Indices(chips)
	if slices.Max(indices)-slices.Min(indices) >= len(indices) {
		r.Warnf("The Neuron chips %s are not consecutive, and one process can use only consecutive chips. "+
			"Reserve them in one request, or run a process for each range.", cpuset.New(indices...))
	}
}

// GaudiModules selects Gaudi cards for a process or a container. dibs takes a
// card's number to be its module id, because Intel's device index is another
// numbering and can change at a reboot.
func GaudiModules(r *Report, cards []Device) Variable {
	modules := Indices(cards)
	if !slices.Contains([]int{1, 2, 4, 8}, len(modules)) {
		r.Warnf("Intel supports a workload on 1, 2, 4 or 8 Gaudi cards of a server, and this one has %d.", len(modules))
	}
	return Variable{Name: "HABANA_VISIBLE_MODULES", Value: JoinNumbers(modules)}
}

// TPUChips selects TPU chips for a process or a container.
func TPUChips(chips []Device) Variable {
	return Variable{Name: "TPU_VISIBLE_CHIPS", Value: JoinNumbers(Indices(chips))}
}

// AllAscend reports whether all the NPUs are Huawei's Ascend cards.
func AllAscend(cards []Device) bool {
	for _, d := range cards {
		if !strings.HasPrefix(strings.ToLower(d.Model), "ascend") {
			return false
		}
	}
	return true
}
