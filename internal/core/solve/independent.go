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

// Place finds holds for every part by the strategy alone. It is the part of [Problem.Solve] that an [Arranger] calls.
// Reporting false proves that there are none, unless the steps have run out or the problem is greedy.
func (p Problem) Place() ([]PlacedPart, bool) {
	selections := p.Selections()
	switch {
	case len(selections) == 1:
		return p.Only(selections[0]).placeSparingIdleCards()
	case p.Strategy == demand.StrictPack:
		return p.placeOnCommonNode(selections)
	case p.Strategy == demand.Spread && p.WantsBest():
		if parts, found := p.placeOnNodeEach(selections); found {
			return parts, true
		}
	}
	return p.placeIndependently(selections)
}

// placeOnNodeEach tries for the best that SPREAD can get, which is a node for each part. Without it, a selection
// would share a node with an earlier one that could have gone elsewhere. Reporting false proves nothing.
func (p Problem) placeOnNodeEach(selections []Selection) (parts []PlacedPart, found bool) {
	p.Strategy = demand.StrictSpread
	p.Steps.Within(spreadApartSteps, func() { parts, found = p.placeIndependently(selections) })
	return parts, found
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
// not fit, it removes those that conflict with it, and places them and it together as one selection. If none
// conflicts, the claim does not fit. So it misses no placement, and searches together only what competes.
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
	// takesSameAnywhere is set if the parts would take the same wherever they went, and so cost the same in quota.
	// If the selection also has only one node, they could not have been placed in any other way.
	takesSameAnywhere bool
}

// stepsPerSelection is what one selection gets of a budget for choosing among placements, so that a claim which is
// divided spends no more on that than one which is not.
func (p *Problem) stepsPerSelection(steps int64) int64 { return steps / int64(max(p.selections, 1)) }

func (p Problem) placeIndependently(selections []Selection) ([]PlacedPart, bool) {
	p.selections = len(selections)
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
		conflicts := s.conflictsWith(selection)
		if len(conflicts) == 0 || s.problem.IsGreedy() || s.problem.Steps.Exhausted() {
			return false
		}
		s.remove(conflicts)
		if !s.mayFitAlone(selection) {
			return false
		}
		selection = mergeSelections(selection, conflicts)
	}
}

// problemOf is the problem of placing a selection beside those that are placed.
func (s *independentSearch) problemOf(selection Selection) Problem {
	p := s.problem.Only(selection)
	p.Quota = s.quota
	p.Sampler = nil // Its index does not know of the holds so far.
	p.kept = map[*ledger.Node]bool{}
	var holds []api.Hold
	for states := range ledger.Runs(selection.Nodes, areOnOneNode) {
		n := states[0].Node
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
	placed := &placedSelection{
		selection:         selection,
		parts:             parts,
		partsOn:           map[string][]PlacedPart{},
		takesSameAnywhere: takesSameAnywhere(selection),
	}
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

// takesSameAnywhere reports whether all the nodes of a selection are of one build, and no choice of cards matters.
func takesSameAnywhere(selection Selection) bool {
	first := selection.Nodes[0].Node
	if slices.ContainsFunc(selection.Nodes, func(s *ledger.NodeState) bool { return s.Node.Build != first.Build }) {
		return false
	}
	cardsAreAlike := len(first.Banks) == 1 && !isOrdered(&first.Banks[0])
	return !anyNeed(selection.Shapes, func(n *Need) bool { return !cardsAreAlike || !n.TakesWholeCards() })
}

// conflictsWith lists the placed selections that could leave more for another if they were placed again: more on its
// nodes or, if there are none such, more of the quota.
func (s *independentSearch) conflictsWith(selection Selection) map[*placedSelection]bool {
	conflicts := map[*placedSelection]bool{}
	for _, state := range selection.Nodes {
		for _, placed := range s.onInstance[state.Node.Name] {
			if !placed.takesSameAnywhere || len(placed.selection.Nodes) > 1 {
				conflicts[placed] = true
			}
		}
	}
	if len(conflicts) > 0 || !s.quota.Bounded() {
		return conflicts
	}
	for _, placed := range s.placed {
		if !placed.takesSameAnywhere {
			conflicts[placed] = true
		}
	}
	return conflicts
}

func (s *independentSearch) remove(conflicts map[*placedSelection]bool) {
	isConflict := func(placed *placedSelection) bool { return conflicts[placed] }
	for placed := range conflicts {
		for instance := range placed.partsOn {
			s.onInstance[instance] = slices.DeleteFunc(s.onInstance[instance], isConflict)
		}
	}
	s.problem.Steps.Spend(len(s.placed))
	s.placed = slices.DeleteFunc(s.placed, isConflict)
	s.quota = s.problem.Quota
	for _, placed := range s.placed {
		s.charge(placed)
	}
}

// mayFitAlone tries a selection whose conflicts have been removed, with the whole quota. A failure here is a proof
// for the claim, and far quicker than one for the selection and its conflicts together.
func (s *independentSearch) mayFitAlone(selection Selection) bool {
	p := s.problemOf(selection)
	p.Quota = s.problem.Quota
	return p.Solve(FirstFit).Outcome == Fits
}

// mergeSelections is one selection with all the shapes and nodes of several.
func mergeSelections(selection Selection, others map[*placedSelection]bool) Selection {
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
