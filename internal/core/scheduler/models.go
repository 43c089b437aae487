package scheduler

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/models"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// This file has what an edit must do so that the parts which share a model still do afterwards.

// agreeOnModels reports whether some parts have one model wherever the request asks for that.
func (s *Scheduler) agreeOnModels(nodes ledger.Scope, parts []solve.PlacedPart) bool {
	return models.NewRule(s.request.Demand).Allows(nodes, parts)
}

// onModelOfRequest leaves out those of some further matches that would give a request which falls back a second
// model. Such a part is then a new one, and is not reported as having moved.
func (s *Scheduler) onModelOfRequest(nodes ledger.Scope, matches, further []matchedPart) []matchedPart {
	rule := models.NewRule(demand.Demand{Parts: s.request.Demand.Parts})
	disagrees := func(m matchedPart) bool {
		return !rule.Keep(nodes, solve.PlacedPart{Position: m.position, Holds: m.old.holds})
	}
	for _, m := range matches {
		disagrees(m)
	}
	return slices.DeleteFunc(further, disagrees)
}

// unpinMixedModels makes the parts that an edit changes movable if the pinned parts have several models where they
// must have one. That happens when parts that could have any model come to fall back, or to be under same_model.
func (s *Scheduler) unpinMixedModels(nodes ledger.Scope, plan editPlan, matches []matchedPart) editPlan {
	if s.agreeOnModels(nodes, plan.pinned) {
		return plan
	}
	parts := s.request.Demand.Parts
	mayMove := map[int]bool{}
	for _, m := range matches {
		hasSameNeeds := slices.EqualFunc(parts[m.position].Devices, m.old.part.Devices, demand.DeviceNeed.Equal)
		hasSameRequest := parts[m.position].Key.Request == m.old.part.Key.Request
		mayMove[m.position] = m.old.inner == nil && (!hasSameNeeds || !hasSameRequest)
	}
	pinned := plan.pinned
	plan.pinned = nil
	for _, part := range pinned {
		if mayMove[part.Position] {
			plan.movable = append(plan.movable, movablePart{part, nodes.StateOf(&part.Holds[0]).Node})
		} else {
			plan.pinned = append(plan.pinned, part)
		}
	}
	if plan.displaced == nil && !s.agreeOnModels(nodes, plan.pinned) {
		plan.displaced = s.ledger.ClaimsInside(s.request.Replaces)
	}
	return plan
}

// splitByModels splits a set of parts into sets whose parts agree on their models.
func splitByModels(d demand.Demand, nodes ledger.Scope, parts []solve.PlacedPart) [][]solve.PlacedPart {
	var sets [][]solve.PlacedPart
	for len(parts) > 0 {
		rule := models.NewRule(d)
		var agreeing, others []solve.PlacedPart
		for _, part := range parts {
			if rule.Keep(nodes, part) {
				agreeing = append(agreeing, part)
			} else {
				others = append(others, part)
			}
		}
		if agreeing == nil {
			break // Each of the rest is a bundle that has two models itself.
		}
		sets = append(sets, agreeing)
		parts = others
	}
	return sets
}

// shapeToRefit is the shape of a matched part for a refit on its node, where it keeps its model if the request lets it
// choose. It is nil if the request no longer lists that model.
func (s *Scheduler) shapeToRefit(nodes ledger.Scope, m matchedPart) *solve.Shape {
	shape := solve.ShapesOf(s.request.Demand, []int{m.position})[0]
	rule := models.NewRule(s.request.Demand)
	return rule.OnHeldModel(shape, nodes.StateOf(&m.old.holds[0]), &m.old.holds[0])
}

// keepsSlice reports whether a shape asks for a TPU slice like the one that some holds have on several hosts.
func keepsSlice(nodes ledger.Scope, shape *solve.Shape, holds []api.Hold) bool {
	if len(holds) < 2 || !shape.WantsSlice() {
		return false
	}
	node := nodes.StateOf(&holds[0]).Node
	card := node.CardPosition(holds[0].Devices[0])
	return card >= 0 && shape.Needs[0].SpannedBy(node.BankOf(card))
}

// OnPreferredModels takes holds that a new claim could have now, and looks on some nodes for holds on models that it
// prefers. It returns those, or else the given ones.
func (s *Scheduler) OnPreferredModels(nodes func() ledger.Scope, holds []api.Hold) []api.Hold {
	kinds := s.kindsOfFallingBack(holds)
	if !s.hasBetterModel(kinds) {
		return holds
	}
	// The given holds fit, so the first models that fit are either theirs or better ones.
	best := s.Earliest(nodes(), s.view.span.Start+1).Holds
	if best == nil || maps.Equal(kinds, s.kindsOfFallingBack(best)) {
		return holds
	}
	return best
}

// kindsOfFallingBack has the kind of card that some holds give the first part of each request that falls back,
// by the position of that part.
func (s *Scheduler) kindsOfFallingBack(holds []api.Hold) map[int]ledger.CardKind {
	positions := map[api.PartKey]int{}
	for i, part := range s.request.Demand.Parts {
		if part.Key.Index == 0 && part.FallsBack() {
			positions[part.Key] = i
		}
	}
	kinds := map[int]ledger.CardKind{}
	for _, h := range holds {
		position, fallsBack := positions[h.Part]
		state := s.ledger.State(h.Instance)
		if fallsBack && state != nil && state.Node.Card(h.Devices[0]) != nil {
			kinds[position] = state.Node.BankOf(state.Node.CardPosition(h.Devices[0])).Kind.Value()
		}
	}
	return kinds
}

// hasBetterModel reports whether the fleet has a model that any of some parts prefers to its kind of card.
func (s *Scheduler) hasBetterModel(kinds map[int]ledger.CardKind) bool {
	for position, kind := range kinds {
		need := solve.NewNeed(s.request.Demand.Parts[position].Devices[0])
		if !models.PrefersMost(need, kind, s.ledger.CardKinds()) {
			return true
		}
	}
	return false
}
