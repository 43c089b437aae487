package solve

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// This file has what the solver knows of each strategy.

// strategyGain is how much a strategy prefers opening `to` nodes to opening `from` nodes.
// The strict strategies prefer nothing, because nodeLimits leaves them no choice.
func strategyGain(strategy demand.Strategy, from, to int) int {
	switch strategy {
	case demand.Pack:
		return from - to
	case demand.Spread:
		return to - from
	default:
		return 0
	}
}

// packs reports whether the strategy wants the parts on few nodes.
func (p *Problem) packs() bool { return p.Strategy == demand.Pack || p.Strategy == demand.StrictPack }

// nodeLimits bounds how many nodes a layout opens.
type nodeLimits struct {
	fewest, most int
}

// nodeLimits is what the strategy demands of any layout.
func (p *Problem) nodeLimits() nodeLimits {
	parts := CountParts(p.Shapes)
	switch {
	case p.Strategy == demand.StrictPack && len(p.kept) > 0:
		return nodeLimits{0, 0}
	case p.Strategy == demand.StrictPack:
		return nodeLimits{0, 1}
	case p.Strategy == demand.StrictSpread:
		return nodeLimits{parts, parts}
	default:
		return nodeLimits{0, parts}
	}
}

// nodeLimitsToBeat admits only the layouts that are better than one that opens so many nodes.
func (p *Problem) nodeLimitsToBeat(opened int) nodeLimits {
	if p.Strategy == demand.Spread {
		return nodeLimits{opened + 1, CountParts(p.Shapes)}
	}
	return nodeLimits{0, opened - 1}
}

// BarredByKept reports whether a strict strategy rules out a node, given where the claim already is.
func (p *Problem) BarredByKept(s *ledger.NodeState) bool {
	if len(p.kept) == 0 {
		return false
	}
	isKept := p.kept[s.Node]
	return (p.Strategy == demand.StrictSpread && isKept) || (p.Strategy == demand.StrictPack && !isKept)
}

// initialBound is the first value of bestPossible.
func (d *domain) initialBound() int {
	if d.problem.Strategy == demand.Spread {
		return min(len(d.hosts), CountParts(d.problem.Shapes))
	}
	return d.fewestHosts()
}

// boundRulesOut reports whether bestPossible already shows that no layout is within the limits.
func (d *domain) boundRulesOut(limits nodeLimits) bool {
	return d.problem.Strategy != demand.Spread && limits.most < d.bestPossible
}

// placeGreedily places the parts without backtracking, which nearly always works. It returns nil if not.
func (d *domain) placeGreedily() *layout {
	g := d.newGreedy()
	switch d.problem.Strategy {
	case demand.StrictSpread:
		hosts, owners := d.matchToNewHosts()
		if d.bestPossible < CountParts(d.problem.Shapes) {
			d.hosts = nil // A maximum matching is a proof, so nothing is left to search.
			return nil
		}
		g.placeMatched(hosts, owners)
	case demand.Spread:
		g.placeMatched(d.matchToNewHosts())
		g.roundRobin(d.hosts)
	case demand.StrictPack:
		g.fill(d.hosts[:1])
	default:
		g.fill(d.hosts)
	}
	if len(g.pending) > 0 {
		return nil
	}
	return d.newLayout(g.assignments)
}
