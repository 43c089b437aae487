package solve

import (
	"maps"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Arranger applies a claim's topology and preferences. It narrows a problem's nodes and shapes, and has
// [Problem.Place] do the rest. This file has the methods that only it needs.
type Arranger interface {
	// Arrange finds holds for every part. Reporting false proves that there are none, unless the steps have run out.
	Arrange(p Problem) ([]PlacedPart, bool)
	// NarrowToBest changes a problem so that any placement on one node is a best one. It reports false if it cannot.
	NarrowToBest(p *Problem) bool
	// MostParts is [Problem.MostParts].
	MostParts(p Problem, sh *Shape) int
	// Allows reports whether the parts that are kept leave a node open to the others.
	Allows(n *ledger.Node) bool
	// CompareDomains is negative if one placement of a problem lies in fewer domains than another, the widest first.
	CompareDomains(p Problem, a, b []PlacedPart) int
}

// Greedily is the problem for which only the cheap methods are tried, so that a failure proves nothing.
func (p Problem) Greedily() Problem {
	p.isGreedy = true
	return p
}

// IsGreedy reports whether the problem came from [Problem.Greedily].
func (p *Problem) IsGreedy() bool { return p.isGreedy }

// IsKept reports whether a part that stays is on a node, so that using the node does not open it.
func (p *Problem) IsKept(n *ledger.Node) bool { return p.kept[n] }

// Beside is the problem once other parts of the claim have been placed. It reports whether the quota allows those.
func (p Problem) Beside(parts []PlacedPart) (Problem, bool) {
	p.Steps.Spend(len(p.Nodes) + len(parts)*StepsToAssign)
	p.Nodes = p.Nodes.With(HoldsOf(parts))
	p.Sampler = nil // Its index does not know of those holds.
	p.kept = maps.Clone(p.kept)
	for _, part := range parts {
		if !p.Keep(part) {
			return p, false
		}
	}
	return p, true
}

// AllowsTogether reports whether the quota and STRICT_PACK allow parts that were placed apart, on different nodes.
func (p Problem) AllowsTogether(parts []PlacedPart) bool {
	p.kept = maps.Clone(p.kept)
	for _, part := range parts {
		if !p.Keep(part) {
			return false
		}
	}
	return p.Strategy != demand.StrictPack || len(p.kept) <= 1
}
