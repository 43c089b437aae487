package explain

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// describeBoundSeats is a finding for a claim of seats and other parts, if STRICT_PACK puts them on one instance.
// A licence server seldom has the cards too. It is empty if no instance has the seats at all.
func (a analysis) describeBoundSeats() string {
	p := a.problem
	if p.Strategy != demand.StrictPack {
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
	return "STRICT_PACK applies to the claim's seats too. Ask for the seats in a reservation of their own."
}
