package solve

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// stepsToSetUpProblem is the cost of making the problem of one selection, apart from its nodes and holds.
const stepsToSetUpProblem = 8 * StepsToAssign

// placeBySelection finds holds for every part. Reporting false proves that there are none, unless the steps
// have run out.
func (p Problem) placeBySelection() ([]PlacedPart, bool) {
	selections := p.Selections()
	switch {
	case len(selections) == 1:
		return p.Only(selections[0]).placeSparingIdleCards()
	case p.Strategy == demand.StrictPack:
		return p.placeOnCommonNode(selections)
	case p.Strategy == demand.Spread && p.WantsBest():
		// Under SPREAD, a selection would share a node with another rather than have that one move.
		// So it first tries for the best there can be, a node for each part.
		apart := p
		apart.Strategy = demand.StrictSpread
		var parts []PlacedPart
		var found bool
		p.Steps.Within(spreadApartSteps, func() { parts, found = apart.placeIndependently(selections) })
		if found {
			return parts, true
		}
	}
	return p.placeIndependently(selections)
}

// placeOnCommonNode is for STRICT_PACK, under which the one node must be in every selection.
func (p Problem) placeOnCommonNode(selections []Selection) ([]PlacedPart, bool) {
	if slices.ContainsFunc(p.Shapes, (*Shape).WantsSlice) {
		return p.placeSparingIdleCards() // A slice that spans hosts is exempt from the strategy.
	}
	var common ledger.Scope
	for _, s := range selections[0].Nodes {
		rulesOut := func(sh *Shape) bool { return !p.Steps.Spend(StepsToVisit) || !sh.Filter.Matches(s.Node) }
		if !slices.ContainsFunc(p.Shapes, rulesOut) {
			common = append(common, s)
		}
	}
	return p.Only(Selection{p.Shapes, common}).placeSparingIdleCards()
}

// independentSearch places a claim of many selections by independence detection (Standley, 2010).
//
// It places each selection by itself, the narrowest first, as if the parts so far were kept by an edit. If one does
// not fit, it takes back those that are in its way, and places them and it together as one selection. If none is
// in its way, the claim does not fit. So it misses no placement, and searches together only what competes.
type independentSearch struct {
	problem Problem
	// placed has the selections so far, and onInstance those with a hold on each instance.
	placed     []*placedSelection
	onInstance map[string][]*placedSelection
	// quota is what the placed selections leave.
	quota Allowance
}

type placedSelection struct {
	selection Selection
	parts     []PlacedPart
	// partsOn has the parts with a hold on each instance.
	partsOn map[string][]PlacedPart
	// hasEqualChoices is set if the parts would take the same wherever they went. They then cost the same in
	// quota. If there is only one node, they could not have been placed in any other way.
	hasEqualChoices bool
}

func (p Problem) placeIndependently(selections []Selection) ([]PlacedPart, bool) {
	p.objective.sharedBy = len(selections)
	s := &independentSearch{problem: p, onInstance: map[string][]*placedSelection{}, quota: p.Quota}
	for _, selection := range selections {
		if !s.add(selection) {
			return nil, false
		}
	}
	var parts []PlacedPart
	for _, placed := range s.placed {
		parts = append(parts, placed.parts...)
	}
	return parts, true
}

// add places one more selection, and others again if it must.
func (s *independentSearch) add(selection Selection) bool {
	for {
		if parts, found := s.problemOf(selection).placeSparingIdleCards(); found {
			s.record(selection, parts)
			return true
		}
		rivals := s.rivalsOf(selection)
		if len(rivals) == 0 || s.problem.IsGreedy() || s.problem.Steps.Exhausted() {
			return false
		}
		s.takeBack(rivals)
		if !s.mayFitAlone(selection) {
			return false
		}
		selection = merged(selection, rivals)
	}
}

// problemOf is the problem of placing a selection beside those that are placed.
func (s *independentSearch) problemOf(selection Selection) Problem {
	p := s.problem.Only(selection)
	p.Quota = s.quota
	p.Sampler = nil // Its index does not know of the holds so far.
	p.kept = map[*ledger.Node]bool{}
	var holds []api.Hold
	for node := range ledger.Runs(selection.Nodes, func(a, b *ledger.NodeState) bool { return a.Node == b.Node }) {
		n := node[0].Node
		if s.problem.kept[n] {
			p.kept[n] = true
		}
		for _, placed := range s.onInstance[n.Name] {
			for _, part := range placed.partsOn[n.Name] {
				holds = append(holds, holdOn(n.Name, part))
				if !part.SpansHosts() {
					p.kept[n] = true
				}
			}
		}
	}
	p.Steps.Spend(stepsToSetUpProblem + len(p.Nodes) + len(holds)*StepsToAssign)
	p.Nodes = p.Nodes.With(holds)
	return p
}

func holdOn(instance string, part PlacedPart) api.Hold {
	return part.Holds[slices.IndexFunc(part.Holds, func(h api.Hold) bool { return h.Instance == instance })]
}

func (s *independentSearch) record(selection Selection, parts []PlacedPart) {
	placed := &placedSelection{selection, parts, map[string][]PlacedPart{}, hasEqualChoices(selection)}
	for _, part := range parts {
		for _, h := range part.Holds {
			if placed.partsOn[h.Instance] == nil {
				s.onInstance[h.Instance] = append(s.onInstance[h.Instance], placed)
			}
			placed.partsOn[h.Instance] = append(placed.partsOn[h.Instance], part)
		}
	}
	s.placed = append(s.placed, placed)
	s.charge(placed)
}

// charge takes the holds of a selection from the quota, which is known to cover them.
func (s *independentSearch) charge(placed *placedSelection) {
	if !s.quota.Bounded() {
		return
	}
	for _, h := range HoldsOf(placed.parts) {
		s.problem.Steps.Spend(StepsToAssign)
		s.quota, _ = s.quota.afterHold(placed.selection.Nodes.StateOf(&h).Node, &h)
	}
}

// hasEqualChoices reports whether all the nodes of a selection are of one build, and no choice of cards could matter.
func hasEqualChoices(selection Selection) bool {
	first := selection.Nodes[0].Node
	if slices.ContainsFunc(selection.Nodes, func(s *ledger.NodeState) bool { return s.Node.Build != first.Build }) {
		return false
	}
	cardsAreAlike := len(first.Banks) == 1 && !isOrdered(&first.Banks[0])
	return !anyNeed(selection.Shapes, func(n *Need) bool { return !cardsAreAlike || !n.TakesWholeCards() })
}

// rivalsOf lists the placed selections that could make way for another. Those are the ones that could leave more
// on its nodes or, failing that, more of its quota.
func (s *independentSearch) rivalsOf(selection Selection) map[*placedSelection]bool {
	rivals := map[*placedSelection]bool{}
	for _, state := range selection.Nodes {
		for _, placed := range s.onInstance[state.Node.Name] {
			if !placed.hasEqualChoices || len(placed.selection.Nodes) > 1 {
				rivals[placed] = true
			}
		}
	}
	if len(rivals) > 0 || !s.quota.Bounded() {
		return rivals
	}
	for _, placed := range s.placed {
		if !placed.hasEqualChoices {
			rivals[placed] = true
		}
	}
	return rivals
}

func (s *independentSearch) takeBack(rivals map[*placedSelection]bool) {
	isRival := func(placed *placedSelection) bool { return rivals[placed] }
	for rival := range rivals {
		for instance := range rival.partsOn {
			s.onInstance[instance] = slices.DeleteFunc(s.onInstance[instance], isRival)
		}
	}
	s.problem.Steps.Spend(len(s.placed))
	s.placed = slices.DeleteFunc(s.placed, isRival)
	s.quota = s.problem.Quota
	for _, placed := range s.placed {
		s.charge(placed)
	}
}

// mayFitAlone tries a selection whose rivals have been taken back, with the whole quota. A failure here is a proof
// for the claim, and far quicker than one for the selection and its rivals together.
func (s *independentSearch) mayFitAlone(selection Selection) bool {
	p := s.problemOf(selection)
	p.Quota = s.problem.Quota
	return p.Solve(FirstFit).Outcome == Fits
}

// merged is one selection with all the shapes and nodes of several.
func merged(selection Selection, others map[*placedSelection]bool) Selection {
	shapes := slices.Clone(selection.Shapes)
	nodes := slices.Clone(selection.Nodes)
	for other := range others {
		shapes = append(shapes, other.selection.Shapes...)
		nodes = append(nodes, other.selection.Nodes...)
	}
	// Shapes that a topology has split can tie in size and selector, and the order of the map must not show.
	slices.SortFunc(shapes, func(a, b *Shape) int { return cmp.Or(largerFirst(a, b), a.positions[0]-b.positions[0]) })
	return Selection{shapes, inScopeOrder(nodes)}
}
