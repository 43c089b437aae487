package solve

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Arranger applies a claim's topology and preferences. It narrows a problem's nodes and shapes, and has
// [Problem.Place] do the rest. This file has all that it needs of the solver.
type Arranger interface {
	// Arrange finds holds for every part. Reporting false proves that there are none, unless the steps have run out.
	Arrange(p Problem) ([]PlacedPart, bool)
	// NarrowToBest changes a problem so that any placement on one node is a best one. It reports false if it cannot.
	NarrowToBest(p *Problem) bool
	// MostParts is [Problem.MostParts].
	MostParts(p Problem, sh *Shape) int
	// Allows reports whether the parts that are kept leave a node open to the others.
	Allows(n *ledger.Node) bool
}

func (p Problem) arrange() ([]PlacedPart, bool) {
	if p.Arranger == nil {
		return p.Place()
	}
	return p.Arranger.Arrange(p)
}

// Place finds holds for every part by the strategy alone, with the objective that the problem is being solved for.
func (p Problem) Place() ([]PlacedPart, bool) { return p.placeBySelection() }

// Greedily is the problem with an objective that tries only the cheap methods, so that a failure proves nothing.
func (p Problem) Greedily() Problem {
	p.objective.isGreedy = true
	return p
}

// IsGreedy reports whether the problem came from [Problem.Greedily].
func (p *Problem) IsGreedy() bool { return p.objective.isGreedy }

// WantsBest reports whether the problem is being solved for holds that will be granted.
func (p *Problem) WantsBest() bool { return p.objective.maxRepacked > 0 }

// StrategyCost ranks placements by the number of nodes that they open. Less is better.
func (p *Problem) StrategyCost(opened int) int { return -p.objective.gain(p.Strategy, 0, opened) }

// IsKept reports whether a part that stays is on a node, so that using the node does not open it.
func (p *Problem) IsKept(n *ledger.Node) bool { return p.kept[n] }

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

// SameSize reports whether the parts of two shapes take the same from a node, whatever their selectors.
func (sh *Shape) SameSize(other *Shape) bool {
	return sh.Part.Whole == other.Part.Whole && sh.Takes == other.Takes && slices.Equal(sh.Needs, other.Needs)
}

// Units is what one part counts in [Shape.RoomOn]. That is 1 or, for a TPU slice, its chips.
func (sh *Shape) Units() int64 {
	if sh.WantsSlice() {
		return int64(sh.Needs[0].pieces)
	}
	return 1
}

// RoomOn is an upper bound on the units of the shape that a node or bundle can take.
func (sh *Shape) RoomOn(s *ledger.NodeState) int64 {
	room := sh.copies(s.Node, &s.Free) * sh.Units()
	for i := 0; sh.WantsSlice() && i < len(s.Node.Banks); i++ {
		if bank := &s.Node.Banks[i]; sh.Needs[0].SpannedBy(bank) {
			chips, _ := sh.Needs[0].supply(&s.Free, bank)
			room += chips
		}
	}
	if room == 0 || !sh.Allows(s) {
		return 0
	}
	return room
}
