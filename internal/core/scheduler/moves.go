package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// Moves lists the parts that an edit takes off their hardware if it is given some holds, in the order of the parts.
// A part that is added or removed does not move, and nor does one that only gains or only loses hardware where it is.
func Moves(l *ledger.Ledger, edit ledger.Request, holds []api.Hold) []api.Move {
	if slices.EqualFunc(holds, l.HoldsOf(edit.Replaces), api.Hold.Equal) {
		return nil
	}
	s := New(l, edit, solve.Unlimited())
	holdsByPart := map[api.PartKey][]api.Hold{}
	for _, h := range holds {
		holdsByPart[h.Part] = append(holdsByPart[h.Part], h)
	}
	matches, _ := s.matchParts(s.scope)
	var moved []int
	for i, m := range matches {
		part := edit.Demand.Parts[m.position]
		stays := staysWhenResized
		if part.SameShape(m.old.part) {
			stays = staysExactly
		}
		if !slices.EqualFunc(m.old.holds, holdsByPart[part.Key], stays) {
			moved = append(moved, i)
		}
	}
	if moved == nil {
		return nil
	}

	causes := s.causesOfMoves(matches)
	slices.SortFunc(moved, func(a, b int) int { return matches[a].position - matches[b].position })
	moves := make([]api.Move, len(moved))
	for i, index := range moved {
		m := matches[index]
		key := edit.Demand.Parts[m.position].Key
		moves[i] = api.Move{Part: key, Instance: m.old.holds[0].Instance, Cause: causes[index]}
		if causes[index] == api.MovedByRepair && len(m.old.holds) > 1 {
			moves[i].Instance = s.degradedHostOf(m.old)
		}
	}
	return moves
}

// degradedHostOf is the first host of a TPU slice that has a defect.
func (s *Scheduler) degradedHostOf(slice *oldPart) string {
	for _, defect := range s.ledger.Defects(s.ledger.Claim(s.request.Replaces), &s.request.Before, s.request.Now) {
		if defect.Part == slice.part.Key {
			return defect.Node.Name
		}
	}
	return slice.holds[0].Instance
}

// staysExactly reports whether two holds have the very same hardware, whatever their parts are called.
func staysExactly(before, after api.Hold) bool {
	after.Part = before.Part
	return before.Equal(after)
}

// staysWhenResized reports whether a hold is where it was, and has traded no card or core for another.
func staysWhenResized(before, after api.Hold) bool {
	samePlace := before.Instance == after.Instance && before.Bundle == after.Bundle
	keepsCards := hasAllCards(&before, &after) || hasAllCards(&after, &before)
	keepsCores := hasAllCores(&before, &after) || hasAllCores(&after, &before)
	return samePlace && keepsCards && keepsCores
}

// hasAllCores reports whether one hold has pinned every core that another has.
func hasAllCores(h, other *api.Hold) bool {
	return !slices.ContainsFunc(other.Cores, func(core int) bool { return !slices.Contains(h.Cores, core) })
}

// causesOfMoves says, for each match, why it has moved if it has. A cause that lies in the part itself comes
// before one that lies in the claim's rules.
func (s *Scheduler) causesOfMoves(matches []matchedPart) []api.MoveCause {
	nodes := s.view.seeAll(s.scope)
	resized := s.resizeAll(nodes, matches)
	var couldStay []solve.PlacedPart
	for i, m := range matches {
		if resized[i].holds != nil {
			couldStay = append(couldStay, solve.PlacedPart{Position: m.position, Holds: resized[i].holds})
		}
	}
	conflicts := s.view.conflictingHolds(nodes, solve.HoldsOf(couldStay))
	isTakenThen := func(h api.Hold) bool { return conflicts[nodes.StateOf(&h)] != nil }
	causeInClaim := s.causeInClaim(nodes, couldStay)

	causes := make([]api.MoveCause, len(matches))
	for i, m := range matches {
		switch {
		case s.request.Repairs(m.old.part.Key):
			causes[i] = api.MovedByRepair
		case s.isRuledOut(nodes, m):
			causes[i] = api.MovedBySelector
		case s.shapeToRefit(nodes, m) == nil:
			causes[i] = api.MovedByModel
		case !slices.EqualFunc(m.old.holds, resized[i].holds, staysWhenResized):
			causes[i] = api.MovedBySize
		case s.request.MayMove && slices.ContainsFunc(m.old.holds, isTakenThen):
			causes[i] = api.MovedByStart
		default:
			causes[i] = causeInClaim
		}
	}
	return causes
}

// isRuledOut reports whether a part has a new selector or bundle that its present hardware does not meet.
func (s *Scheduler) isRuledOut(nodes ledger.Scope, m matchedPart) bool {
	part := s.request.Demand.Parts[m.position]
	if part.Selector.Equal(m.old.part.Selector) && part.Bundle == m.old.part.Bundle {
		return false
	}
	shape := solve.ShapesOf(s.request.Demand, []int{m.position})[0]
	mustLeave := func(h api.Hold) bool { return !mayStayOn(nodes.StateOf(&h), shape, m.old) }
	return slices.ContainsFunc(m.old.holds, mustLeave)
}

// causeInClaim is why parts move that could each stay by themselves.
func (s *Scheduler) causeInClaim(nodes ledger.Scope, couldStay []solve.PlacedPart) api.MoveCause {
	switch {
	case !s.agreeOnModels(nodes, couldStay):
		return api.MovedByModel
	case s.obeysRules(nodes, couldStay):
		return api.MovedByOtherParts
	case s.obeysTopology(nodes, couldStay):
		return api.MovedByStrategy
	case s.request.Demand.Topology.IsColocation():
		return api.MovedByColocation
	default:
		return api.MovedByTopology
	}
}
