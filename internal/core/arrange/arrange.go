// Package arrange decides where in the fleet the parts of a claim lie: in which domains of its topology, and on
// which of the instances that it prefers. It only narrows a problem, and package solve then finds the holds.
//
// Placements rank by their number of domains at each level, the widest first, then by the preferences that they
// meet, and then by the strategy. Of single domains that serve equally well, the one with the least room is taken.
//
// The search is a branch and bound on the tree of domains (tree.go), one level at a time (search.go). At each
// level it chooses a set of domains (sets.go) and, if parts come in groups, assigns the groups to them (groups.go).
// The first choice is the greedy one, and the others are tried only while a bound leaves room for a better
// placement and the steps for improving last.
//
// Parts that ask only for seats are set aside first (seats.go). To the search, a part's position is then its rank.
package arrange

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// arranger is the topology of one claim, and the parts of it that stay where they are.
type arranger struct {
	topology demand.Topology
	kept     []ledger.PlacedNode
	// keptDomains has the domains of the kept parts at the narrowest level that all parts share.
	keptDomains map[string]bool
}

// New makes the arranger for some shapes of a demand, whose other parts are on the kept nodes.
// It returns nil if there is no topology and no preference.
func New(d *demand.Demand, shapes []*solve.Shape, kept []ledger.PlacedNode) solve.Arranger {
	if len(d.Topology) == 0 && !slices.ContainsFunc(shapes, hasPreferences) {
		return nil
	}
	a := &arranger{topology: d.Topology, kept: kept, keptDomains: map[string]bool{}}
	for _, k := range kept {
		if domain := k.Node.Domain(d.Topology.Shared()); domain != "" {
			a.keptDomains[domain] = true
		}
	}
	if d.HasExemptParts() {
		return newSeatArranger(a, d.Ranks())
	}
	return a
}

// Arrange implements [solve.Arranger].
func (a *arranger) Arrange(p solve.Problem) ([]solve.PlacedPart, bool) {
	p.Arranger = nil
	var best *placement
	if p.WantsBest() && slices.ContainsFunc(p.Shapes, hasPreferences) {
		best = a.placePreferring(p)
	} else {
		best = a.place(p)
	}
	if best == nil {
		return nil, false
	}
	if len(a.topology) > 0 {
		orderByDomain(&p, a.topology, best.parts)
	}
	return best.parts, true
}

// place finds the best placement by the topology and the strategy, or returns nil.
func (a *arranger) place(p solve.Problem) *placement {
	if len(a.topology) > 0 && len(p.Shapes) > 0 {
		return a.placeByTopology(p)
	}
	return placeByStrategy(p)
}

// placeAsWellAs is place, but returns nil unless the placement lies in no more domains than another.
func (a *arranger) placeAsWellAs(p solve.Problem, other *placement) *placement {
	if len(a.topology) == 0 {
		return placeByStrategy(p)
	}
	s := newSearch(p, a.topology, a.kept)
	if !s.mayMatch(other.cost) {
		return nil
	}
	if found := s.run(); found != nil && found.cost.compareDomains(other.cost) <= 0 {
		return found
	}
	return nil
}

func placeByStrategy(p solve.Problem) *placement {
	if parts, found := p.Place(); found {
		return &placement{parts: parts}
	}
	return nil
}

// placeByTopology tries again on the spare room if the best placement strands cards, and takes that if it is as good.
func (a *arranger) placeByTopology(p solve.Problem) *placement {
	best := newSearch(p, a.topology, a.kept).run()
	if best != nil && p.StrandsCards(best.parts) {
		p.Steps.Within(solve.SpareRoomSteps, func() {
			best = better(newSearch(p.OnSpareRoom(), a.topology, a.kept).run(), best)
		})
	}
	return best
}

// NarrowToBest implements [solve.Arranger]. Under a topology it cannot, because domains have to be compared.
func (a *arranger) NarrowToBest(p *solve.Problem) bool {
	p.Shapes = withAllPreferences(p.Shapes)
	return len(a.topology) == 0
}

// Allows implements [solve.Arranger].
func (a *arranger) Allows(n *ledger.Node) bool {
	return len(a.keptDomains) == 0 || a.keptDomains[n.Domain(a.topology.Shared())]
}

// CompareDomains implements [solve.Arranger].
func (a *arranger) CompareDomains(p solve.Problem, one, other []solve.PlacedPart) int {
	return a.domainsOf(p, one).compare(a.domainsOf(p, other))
}

// domainsOf counts the domains that some parts and the kept ones lie in, at each level.
func (a *arranger) domainsOf(p solve.Problem, parts []solve.PlacedPart) cost {
	var c cost
	holds := solve.HoldsOf(parts)
	p.Steps.Spend((len(holds) + len(a.kept)) * len(a.topology) * stepsToEnterNode)
	for depth := range a.topology {
		domains := map[string]bool{}
		for _, k := range a.kept {
			domains[k.Node.Domain(a.topology[:depth+1])] = true
		}
		for i := range holds {
			domains[p.Nodes.StateOf(&holds[i]).Node.Domain(a.topology[:depth+1])] = true
		}
		c[depth] = len(domains)
	}
	return c
}

// MostParts implements [solve.Arranger].
func (a *arranger) MostParts(p solve.Problem, sh *solve.Shape) int {
	p.Arranger = nil
	if len(a.topology) == 0 {
		return p.MostParts(sh)
	}
	// Parts of other shapes could complete the groups that this one leaves short.
	groupsBound := len(p.Shapes) == 1 && !sh.WantsSlice()
	p.Shapes = []*solve.Shape{sh}
	s := newSearch(p, a.topology, a.kept)
	region := []*domain{s.root}
	for depth := range a.topology.Shared() {
		region = s.allowedByKept(depth, childrenOf(region))
	}
	most := 0
	for _, d := range region {
		p.Nodes = s.nodesIn([]*domain{d})
		here := p.MostParts(sh)
		if groupsBound {
			here = min(here, int(d.room[0]))
		}
		most = max(most, here)
	}
	return most
}
