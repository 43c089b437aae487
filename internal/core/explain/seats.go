package explain

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// describeBoundSeats is a finding for a claim of seats and other parts, if the seats fit but for its strict strategy
// or its topology. A licence server is seldom in the rack of the cards.
func (a analysis) describeBoundSeats() string {
	p := a.problem
	if !solve.IsStrict(p.Strategy) && len(a.topology()) == 0 {
		return ""
	}
	d := a.explainer.Request.Demand
	d.Parts = slices.DeleteFunc(slices.Clone(d.Parts), func(part demand.Part) bool { return !part.IsForSeats() })
	if len(d.Parts) == 0 || len(d.Parts) == len(a.explainer.Request.Demand.Parts) {
		return ""
	}
	d.Topology = nil
	for _, sh := range solve.AllShapes(d) {
		if !slices.ContainsFunc(p.Nodes, sh.CouldUse) {
			return ""
		}
	}
	return "The claim's strategy and topology apply to its seats too. " +
		"Ask for the seats in a reservation of their own."
}
