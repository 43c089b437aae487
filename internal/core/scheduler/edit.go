package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// editPlan says what an edit keeps of the claim that it replaces. The zero value keeps nothing.
type editPlan struct {
	// pinned parts stay where they are, or the edit fails.
	pinned []solve.PlacedPart
	// movable parts stay if the rest fits around them.
	movable []movablePart
	// displaced has the reservations inside a group from which the edit would take hardware.
	displaced []*ledger.Claim
}

type movablePart struct {
	part solve.PlacedPart
	node *ledger.Node // of its first hold
}

// matchedPart is a part of the request, with the part of the old claim that it continues.
type matchedPart struct {
	position int
	old      *oldPart
}

// oldPart is a part of the claim that is replaced.
type oldPart struct {
	part     demand.Part
	position int
	holds    []api.Hold
	// inner has what is carved from the part, if it is a bundle.
	inner []ledger.Entry
}

// planEdit matches the new parts with the old, resizes them in place, and sorts them by whether they may move.
func (s *Scheduler) planEdit(sc scenario) editPlan {
	var plan editPlan
	if s.request.Replaces == "" {
		return plan
	}
	matches, orphaned := s.matchParts(sc.nodes)
	plan.displaced = ledger.ClaimsOf(orphaned)
	mayMoveAll := s.request.MayMove || !s.request.Demand.SameGroups(s.request.Before)
	for i, resized := range s.resizeAll(sc.nodes, matches) {
		inner := matches[i].old.inner
		part := solve.PlacedPart{Position: matches[i].position, Holds: resized.holds}
		isRepaired := s.request.Repairs(matches[i].old.part.Key)
		switch {
		case resized.holds == nil && isRepaired: // What is inside follows it.
		case resized.holds == nil:
			plan.displaced = append(plan.displaced, ledger.ClaimsOf(inner)...)
		case !isRepaired && (inner != nil || (!mayMoveAll && !resized.grown)):
			plan.pinned = append(plan.pinned, part)
		default:
			plan.movable = append(plan.movable, movablePart{part, sc.nodes.StateOf(&part.Holds[0]).Node})
		}
	}
	if plan.displaced == nil && !s.obeysRules(sc.nodes, plan.pinned) {
		plan.displaced = s.ledger.ClaimsInside(s.request.Replaces)
	}
	return s.unpinMixedModels(sc.nodes, plan, matches)
}

// matchParts pairs the request's parts with the old claim's: first by key and shape, then
// by shape, and then by key. A bundle with reservations inside is bound to its key, because
// they refer to it. If that key is gone, their holds are returned as orphaned.
//
// If a healthy part of the same shape is left over, it takes the place of a degraded one. So a
// claim that shrinks gives up its degraded parts, and all its other parts keep their ranks.
func (s *Scheduler) matchParts(nodes ledger.Scope) (matches []matchedPart, orphaned []ledger.Entry) {
	parts := s.request.Demand.Parts
	unmatched := s.oldParts(nodes)
	matched := make([]bool, len(parts))
	match := func(position int, old *oldPart) {
		matches = append(matches, matchedPart{position, old})
		matched[position] = true
		delete(unmatched, old.part.Key)
	}

	for i, p := range parts {
		if old := unmatched[p.Key]; old != nil && (old.inner != nil || p.SameShape(old.part)) {
			match(i, old)
		}
	}

	var spare []*oldPart
	for _, p := range s.request.Before.Parts {
		switch old := unmatched[p.Key]; {
		case old == nil:
		case old.inner != nil:
			orphaned = append(orphaned, old.inner...)
		default:
			spare = append(spare, old)
		}
	}
	for _, m := range s.onModelOfRequest(nodes, matches, s.matchByShape(slices.Clone(spare), matched)) {
		match(m.position, m.old)
	}

	for i, p := range parts {
		if old := unmatched[p.Key]; old != nil && !matched[i] {
			match(i, old)
		}
	}
	leftOver := slices.DeleteFunc(spare, func(old *oldPart) bool { return unmatched[old.part.Key] == nil })
	s.giveUpDegraded(matches, leftOver)
	return matches, orphaned
}

// matchByShape pairs the parts that are not matched yet with spare old parts of the same shape.
func (s *Scheduler) matchByShape(spare []*oldPart, matched []bool) []matchedPart {
	spareByKey := map[lookupKey][]*oldPart{}
	for _, old := range spare {
		key := lookupKeyOf(&old.part)
		spareByKey[key] = append(spareByKey[key], old)
	}
	parts := s.request.Demand.Parts
	var matches []matchedPart
	var missed *demand.Part // Equal parts come in runs, and what one has not found, the next will not.
	for i := range parts {
		if matched[i] || len(spare) == 0 || (missed != nil && missed.SameShape(parts[i])) {
			continue
		}
		key := lookupKeyOf(&parts[i])
		similar := spareByKey[key]
		if !s.steps.Spend(stepsToBuildPart + len(similar)) {
			break
		}
		at := slices.IndexFunc(similar, func(old *oldPart) bool { return parts[i].SameShape(old.part) })
		if at < 0 {
			missed = &parts[i]
			continue
		}
		matches = append(matches, matchedPart{i, similar[at]})
		spareByKey[key] = slices.Delete(similar, at, at+1)
	}
	return matches
}

// lookupKey is equal for parts of the same shape, and differs for most others.
type lookupKey struct {
	amounts  demand.Amounts
	selector string
}

func lookupKeyOf(p *demand.Part) lookupKey {
	return lookupKey{p.Amounts, ledger.NewFilter(p.Selector).Key}
}

// oldParts has the parts of the replaced claim whose nodes or bundles still exist, by key.
func (s *Scheduler) oldParts(nodes ledger.Scope) map[api.PartKey]*oldPart {
	holdsByKey := map[api.PartKey][]api.Hold{}
	for _, h := range s.ledger.HoldsOf(s.request.Replaces) {
		holdsByKey[h.Part] = append(holdsByKey[h.Part], h)
	}
	inside := s.ledger.EntriesInside(s.request.Replaces)
	isGone := func(h api.Hold) bool { return nodes.StateOf(&h) == nil }
	parts := map[api.PartKey]*oldPart{}
	for position, p := range s.request.Before.Parts {
		if holds := holdsByKey[p.Key]; holds != nil && !slices.ContainsFunc(holds, isGone) {
			parts[p.Key] = &oldPart{part: p, position: position, holds: holds, inner: inside[p.Key.Index]}
		}
	}
	return parts
}

// obeysRules reports whether kept parts lie as the request's strategy and topology demand.
// If the rules and the groups are unchanged they do, whatever has become of their nodes' attributes.
func (s *Scheduler) obeysRules(nodes ledger.Scope, kept []solve.PlacedPart) bool {
	d := s.request.Demand
	if d.SameGroups(s.request.Before) {
		return true
	}
	return s.obeysTopology(nodes, kept) && obeyStrategy(d.Strategy, kept)
}

func (s *Scheduler) obeysTopology(nodes ledger.Scope, kept []solve.PlacedPart) bool {
	d := &s.request.Demand
	placed := s.nodesUnderTopology(nodes, kept)
	lacksValue := func(p ledger.PlacedNode) bool { return !p.Node.HasValues(d.Topology) }
	return !slices.ContainsFunc(placed, lacksValue) && ledger.Strays(d, placed) == nil
}

// nodesUnderTopology lists the nodes of those of some parts that a topology applies to.
func (s *Scheduler) nodesUnderTopology(nodes ledger.Scope, parts []solve.PlacedPart) []ledger.PlacedNode {
	if len(s.request.Demand.Topology) == 0 {
		return nil
	}
	ranks := s.request.Demand.Ranks()
	var placed []ledger.PlacedNode
	for _, p := range parts {
		for i := range p.Holds {
			if state := nodes.StateOf(&p.Holds[i]); state != nil && ranks[p.Position] != demand.NoRank {
				placed = append(placed, ledger.PlacedNode{Rank: ranks[p.Position], Node: state.Node})
			}
		}
	}
	return placed
}

func obeyStrategy(strategy demand.Strategy, parts []solve.PlacedPart) bool {
	instances := map[string]bool{}
	singleHostParts := 0
	for _, p := range parts {
		if !p.SpansHosts() {
			instances[p.Holds[0].Instance] = true
			singleHostParts++
		}
	}
	return solve.StrategyAllows(strategy, singleHostParts, len(instances))
}
