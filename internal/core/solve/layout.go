package solve

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"

// layout is an assignment of every part.
type layout struct {
	assignments []assignment
	// opened counts the nodes that it uses, and that the claim was not on before.
	opened int
}

func (p *Problem) newLayout(assignments []assignment) *layout {
	opened := map[*ledger.Node]bool{}
	for _, a := range assignments {
		if !p.kept[a.state.Node] {
			opened[a.state.Node] = true
		}
	}
	return &layout{assignments, len(opened)}
}

// search finds a layout within the limits if there is one, unless the steps run out.
func (hs *hostSet) search(limits nodeLimits) *layout {
	if hs.problem.Steps.Exhausted() || hs.boundRulesOut(limits) {
		return nil
	}
	hosts := hs.pruneDominated(limits.most)
	if CountParts(hs.problem.Shapes) > SmallClaim && limits.fewest == 0 {
		if assignments := hs.searchLocally(hosts, limits.most); assignments != nil {
			return hs.problem.newLayout(assignments)
		}
	}
	return hs.backtrack(hosts, limits)
}

// improve searches for fewer nodes under PACK and for more under SPREAD, until it has
// proved that there is no better layout or has used its share of the steps.
func (hs *hostSet) improve(best *layout) *layout {
	p := hs.problem
	if CountParts(p.Shapes) > maxLocalSearch {
		return best // Backtracking alone gains nothing on so many parts.
	}
	p.Steps.Within(p.stepsPerSelection(p.ImproveSteps()), func() {
		for p.StrategyCost(hs.bestPossible) < p.StrategyCost(best.opened) {
			found := hs.search(p.nodeLimitsToBeat(best.opened))
			if found == nil {
				return
			}
			best = found
		}
	})
	return best
}

// ImproveSteps is the budget for looking for a better placement once there is one.
func (p *Problem) ImproveSteps() int64 {
	if CountParts(p.Shapes) <= SmallClaim {
		return improveSmallSteps
	}
	return improveLargeSteps
}
