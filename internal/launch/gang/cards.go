package gang

import (
	"regexp"
	"slices"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// jinjaMarker starts an expression, a statement or a comment in any value that Ansible reads.
var jinjaMarker = regexp.MustCompile(`\{[{%#]`)

func checkDevices(r *launch.Report, member launch.Node) {
	for _, d := range member.Devices() {
		r.CheckHasIndex(d)
	}
}

// processCount is one process for each accelerator or, on a node without any, for each whole core.
func processCount(member launch.Node) int {
	accelerators := 0
	for _, cards := range launch.ByClass(member.Devices()) {
		accelerators += acceleratorCount(cards)
	}
	if accelerators > 0 {
		return accelerators
	}
	var millis int64
	for _, g := range member.Grants {
		millis += g.CPUMillis
	}
	return max(int(millis/1000), 1)
}

// acceleratorCount is the number of devices that a framework sees in cards of one class. A MIG
// partition and a NeuronCore each count as one, and so do several shares of the same card.
func acceleratorCount(cards []launch.Device) int {
	if cards[0].Class == api.Neuron {
		return max(len(launch.NeuronCores(cards)), len(cards))
	}
	shares := slices.DeleteFunc(slices.Clone(cards), func(d launch.Device) bool { return !d.IsShared() })
	return len(cards) - len(shares) + len(launch.Indices(shares))
}

// cardVariables returns the variables that show a process the node's reserved cards.
//
// What would stop a plain process is only a warning here. The gang may run in
// containers or under Slurm, which hand out the cards themselves, and the
// variables never name a card that was not granted.
func cardVariables(r *launch.Report, member launch.Node) []launch.Variable {
	devices := member.Devices()
	for i, d := range devices {
		if jinjaMarker.MatchString(d.UUID) {
			r.Warnf("Ansible would read the UUID %s as a template, so env does not use it.", spell.Quote(d.UUID))
			devices[i].UUID = ""
		}
	}
	process := new(launch.Report)
	variables := launch.Environment(process, devices, launch.Host{})
	for _, warning := range process.Warnings {
		r.Warnf("%s", warning)
	}
	for _, problem := range process.Problems {
		r.Warnf("env cannot name every reserved device exactly. %s", problem.Detail)
	}
	return variables
}

// warnOfCardsThatMPIWouldMiss warns unless each node has its cards 0, 1 and so
// on. A host file carries no environment, and MPI programs usually take the
// card whose index is their local rank.
func warnOfCardsThatMPIWouldMiss(r *launch.Report, members []launch.Node) {
	for _, member := range members {
		indices := launch.Indices(member.Devices())
		if len(indices) > 0 && slices.Max(indices) >= len(indices) {
			r.Warnf("A host file does not say which cards are reserved, and %s has the cards %s. "+
				"Under mpirun, give each node's processes its env, or they will take other people's cards.",
				spell.Quote(member.Instance), cpuset.New(indices...))
			return
		}
	}
}
