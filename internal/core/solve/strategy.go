package solve

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// This file has the rules of each strategy. The others are in [Problem.Place], [Problem.MostParts] and
// [Problem.AllowsTogether], and in compatibleSets of package scheduler. Package verify has its own on purpose.
// A layout opens a node if it uses that node, and no kept part is on it.

// IsStrict reports whether a strategy forbids some placements, and so can be the reason for a refusal.
func IsStrict(strategy demand.Strategy) bool {
	return strategy == demand.StrictPack || strategy == demand.StrictSpread
}

// StrategyAllows reports whether so many parts may lie on so many nodes. Parts that span hosts do not count.
func StrategyAllows(strategy demand.Strategy, parts, nodes int) bool {
	switch strategy {
	case demand.StrictPack:
		return nodes <= 1
	case demand.StrictSpread:
		return nodes == parts
	default:
		return true
	}
}

// StrategyCost ranks placements by the number of nodes that they open. Less is better. Under [FirstFit] all are
// equal, and so they are under STRICT_PACK and STRICT_SPREAD, which nodeLimits leaves no choice.
func (p *Problem) StrategyCost(opened int) int {
	if !p.WantsBest() {
		return 0
	}
	switch p.Strategy {
	case demand.Pack:
		return opened
	case demand.Spread:
		return -opened
	default:
		return 0
	}
}

// packs reports whether the strategy wants the parts on few nodes. The solver then tries a single node
// first, and fills the roomiest nodes first.
func (p *Problem) packs() bool { return p.Strategy == demand.Pack || p.Strategy == demand.StrictPack }

// nodeLimits bounds how many nodes a layout opens.
type nodeLimits struct {
	fewest, most int
}

// nodeLimits is what the strategy demands of any layout. Only hostSet.search enforces it, so
// placeGreedily must keep within it by itself.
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
// A refusal counts these nodes as barred by the strategy.
func (p *Problem) BarredByKept(s *ledger.NodeState) bool {
	if len(p.kept) == 0 {
		return false
	}
	isKept := p.kept[s.Node]
	return (p.Strategy == demand.StrictSpread && isKept) || (p.Strategy == demand.StrictPack && !isKept)
}

// boundRulesOut reports whether bestPossible already shows that no layout is within the limits.
func (hs *hostSet) boundRulesOut(limits nodeLimits) bool {
	if strategy := hs.problem.Strategy; strategy == demand.Spread || strategy == demand.StrictSpread {
		return limits.fewest > hs.bestPossible
	}
	return limits.most < hs.bestPossible
}

// placeGreedily places the parts without backtracking, which nearly always works. It returns nil if not.
// Nothing checks its layout against nodeLimits. The kept hosts come first in hs.hosts, and open no node.
func (hs *hostSet) placeGreedily() *layout {
	g := hs.newGreedy()
	switch hs.problem.Strategy {
	case demand.StrictSpread:
		hosts, owners := hs.matchToNewHosts()
		if hs.boundRulesOut(hs.problem.nodeLimits()) {
			return nil // A maximum matching is a proof.
		}
		g.placeMatched(hosts, owners)
	case demand.Spread:
		g.placeMatched(hs.matchToNewHosts())
		g.roundRobin(hs.hosts)
	case demand.StrictPack:
		g.fill(hs.hosts[:1])
	default:
		g.fill(hs.hosts)
	}
	if len(g.pending) > 0 {
		return nil
	}
	return hs.problem.newLayout(g.assignments)
}
