package arrange

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// search places the parts of one problem by a topology.
type search struct {
	problem solve.Problem
	levels  []level
	meter   meter
	root    *domain
	// reaches has the reach of each shape whose selector matches few nodes.
	reaches map[*solve.Shape]reach
	// improveSteps is what is left of the steps for looking beyond the first placement.
	improveSteps int64
}

type level struct {
	demand.Level
	// keptGroups has the domain of each group that has a kept part, by the group's number.
	keptGroups map[int]*domain
}

// placement is the holds of some parts.
type placement struct {
	parts []solve.PlacedPart
	cost  cost
}

// cost has the number of domains that a placement opens at each level, and last the cost of its nodes to the
// strategy. A placement opens a domain if it uses the domain, and no kept part is in it.
type cost [api.MaxTopologyLevels + 1]int

const costOfNodes = api.MaxTopologyLevels

func (c cost) compare(other cost) int { return slices.Compare(c[:], other[:]) }

// compareDomains leaves out the strategy.
func (c cost) compareDomains(other cost) int {
	return slices.Compare(c[:costOfNodes], other[:costOfNodes])
}

// better returns the first placement, unless the second costs less. Either may be nil.
func better(a, b *placement) *placement {
	if a == nil || (b != nil && b.cost.compare(a.cost) < 0) {
		return b
	}
	return a
}

func newSearch(p solve.Problem, topology demand.Topology, kept []ledger.PlacedNode) *search {
	s := &search{problem: p}
	s.meter = newMeter(&s.problem)
	for depth, written := range topology {
		if depth < len(topology.Shared()) {
			written.Rule, written.GroupSize = demand.Same, 1
		}
		s.levels = append(s.levels, level{written, map[int]*domain{}})
	}
	s.dropUnusableNodes()
	s.buildTree()
	s.reaches = s.findReaches()
	s.markKept(kept)
	s.sumUp(s.root)
	return s
}

// run returns the best placement that it finds, or nil. It first has the solver try only its cheap methods, so
// that a domain which is hard to decide does not use up the steps while another has room to spare.
func (s *search) run() *placement {
	thorough := s.problem
	all := s.allParts()
	placeAll := func() *placement { return s.place(0, s.root.children, all) }

	s.problem = thorough.Greedily()
	s.improveSteps = thorough.ImproveSteps()
	best := placeAll()
	isAsGoodAsAny := best != nil && thorough.IsCountable()
	if isAsGoodAsAny || thorough.IsGreedy() {
		return best
	}

	s.problem = thorough
	s.improveSteps = thorough.ImproveSteps()
	if best == nil {
		return placeAll()
	}
	if s.mayImprove(best, s.bound(0, s.root.children, all)) {
		s.problem.Steps.Within(s.improveSteps, func() { best = better(best, placeAll()) })
	}
	return best
}

// mayMatch reports whether the bounds allow a placement in no more domains than one that has a cost.
func (s *search) mayMatch(other cost) bool {
	all := s.allParts()
	return s.root.room.covers(&all.wanted) && s.bound(0, s.root.children, all).compareDomains(other) <= 0
}

// place places some parts in a region, which is a list of domains of the level at a depth. It returns nil if they
// do not fit. The cost leaves out the wider levels.
func (s *search) place(depth int, region []*domain, parts partSet) *placement {
	if total := roomOf(region); !s.problem.Steps.Spend(len(region)) || !total.covers(&parts.wanted) {
		return nil
	}
	switch s.levels[depth].Rule {
	case demand.Same:
		return s.placeInOne(depth, region, parts)
	case demand.Fewest:
		return s.placeInFewest(depth, region, parts)
	default:
		return s.placeInSet(depth, region, parts)
	}
}

// placeInSet places some parts in any of some domains of the level at a depth.
func (s *search) placeInSet(depth int, set []*domain, parts partSet) *placement {
	var found *placement
	if level := s.levels[depth]; level.Rule == demand.Distinct || level.GroupSize > 1 {
		found = s.placeGroups(depth, set, parts)
	} else {
		found = s.placeBelow(depth, set, parts)
	}
	if found != nil {
		found.cost = s.costOf(depth, found.parts)
	}
	return found
}

// placeBelow places some parts in some domains of the level at a depth, by the rules of the narrower levels.
func (s *search) placeBelow(depth int, set []*domain, parts partSet) *placement {
	if depth+1 < len(s.levels) {
		return s.place(depth+1, childrenOf(set), parts)
	}
	p := s.problem
	p.Nodes = s.nodesIn(set)
	p.Sampler = nil // Its index has the whole fleet.
	p.Shapes = parts.shapes()
	return placeByStrategy(p)
}

// costOf counts what some placed parts open, from the level at a depth on.
func (s *search) costOf(depth int, parts []solve.PlacedPart) cost {
	var c cost
	domains := map[*domain]bool{}
	nodes := map[*ledger.Node]bool{}
	for _, part := range parts {
		for i := range part.Holds {
			s.problem.Steps.Spend(solve.StepsToAssign + len(s.levels)*stepsToEnterNode)
			node := s.problem.Nodes.StateOf(&part.Holds[i]).Node
			if !part.SpansHosts() && !s.problem.IsKept(node) {
				nodes[node] = true
			}
			for d := s.narrowestDomainOf(node); d.depth >= depth && !d.isKept && !domains[d]; d = d.parent {
				domains[d] = true
				c[d.depth]++
			}
		}
	}
	c[costOfNodes] = s.problem.StrategyCost(len(nodes))
	return c
}

// mayImprove reports whether it is worth looking for a better placement, given a bound on the cost of any.
func (s *search) mayImprove(best *placement, bound cost) bool {
	return s.problem.WantsBest() && !s.problem.Steps.Exhausted() && bound.compare(best.cost) < 0
}

// improve runs work that looks beyond a placement which has been found. It gets half of the steps that are left
// for that, so that a narrow level leaves some to the wider ones.
func (s *search) improve(work func()) {
	steps := s.problem.Steps
	usedBefore, left := steps.Used(), s.improveSteps
	steps.Within(left/2, work)
	s.improveSteps = max(left-(steps.Used()-usedBefore), 0)
}
