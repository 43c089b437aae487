package arrange

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// A room counts only the largest shapes of a claim, so it does not show where the selectors of the others let them go.
// This file makes up for that. Without it, each of many requests that name an instance would be tried in every domain.

// reach is the domains, at all levels, that have a node which a shape's selector could match.
type reach map[*domain]bool

// dropUnusableNodes leaves out the nodes that can take no part, where their rooms would not show that.
func (s *search) dropUnusableNodes() {
	if s.meter.countsParts && len(s.meter.counted) < len(s.problem.Shapes) {
		s.problem.Nodes = s.problem.CandidateNodes()
	}
}

// findReaches has the reach of each shape whose selector matches few nodes.
func (s *search) findReaches() map[*solve.Shape]reach {
	reaches := map[*solve.Shape]reach{}
	for _, selection := range s.problem.Selections() {
		if len(selection.Nodes) == len(s.problem.Nodes) {
			continue
		}
		s.problem.Steps.Spend(len(selection.Nodes) * len(s.levels) * stepsToEnterNode)
		domains := reach{}
		for _, state := range selection.Nodes {
			for d := s.narrowestDomainOf(state.Node); d != s.root; d = d.parent {
				domains[d] = true
			}
		}
		for _, sh := range selection.Shapes {
			reaches[sh] = domains
		}
	}
	return reaches
}

// allReach reports whether no selector is known to keep any of the parts out of a domain.
func (set partSet) allReach(d *domain) bool {
	return !slices.ContainsFunc(set.reaches, func(r reach) bool { return !r[d] })
}
