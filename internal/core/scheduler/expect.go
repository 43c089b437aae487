package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// IsFeasible reports whether a new claim could be placed if nothing were held and it had no quota.
// If the search cannot tell, it errs towards true.
func (s *Scheduler) IsFeasible(nodes ledger.Scope) bool {
	vacant := scenario{nodes: nodes.Vacated()}
	return !s.groupIsGone() && s.probe(vacant, editPlan{}, explain.ProbeSteps) != solve.Impossible
}

// Allows reports whether a new claim could have exactly these holds from a start on, for its whole window.
func (s *Scheduler) Allows(holds []api.Hold, start int64) bool {
	later := s.startingAt(start)
	if later.groupIsGone() {
		return false
	}
	for _, here := range groupByLocation(holds) {
		state := s.scope.StateOf(here[0])
		if state == nil || !later.view.See(state).Admits(here) {
			return false
		}
	}
	return later.affords(holds)
}

// Affords reports whether the quota leaves room for some holds throughout a span.
func (s *Scheduler) Affords(holds []api.Hold, span ledger.Span) bool {
	return s.during(span).affords(holds)
}

func (s *Scheduler) during(span ledger.Span) *Scheduler {
	s.footprintsOfParts() // The copy shares them.
	other := *s
	other.view.span = span
	return &other
}

// NearestToFree finds the placement of which the least is held during a span, or returns nil. It is for
// a waiter that no known end makes room for. It imagines holds released, node by node from the emptiest,
// until the request fits. Backfill holds stay.
func (s *Scheduler) NearestToFree(nodes ledger.Scope, span ledger.Span) []api.Hold {
	s = s.during(span)
	quota := s.allowance()
	if !quota.CouldCover(solve.AllShapes(s.request.Demand)) {
		return nil
	}
	roomy, _ := s.withRoom(nodes)
	emptiest := s.emptiestFirst(nodes)
	held := 0
	for _, state := range nodes {
		held += len(state.Entries)
	}

	var nearest []api.Hold
	Gallop(held+1, func(released int) bool {
		if s.steps.Exhausted() {
			return false
		}
		seen := s.mapCounted(union(s.releaseInOrder(emptiest, released), roomy), s.view.See)
		result := s.solveEdit(scenario{seen, quota}, editPlan{}, explain.ProbeSteps, firstFit)
		if result.Outcome == solve.Fits {
			nearest = s.holdsInOrder(result.Parts)
			s.preferUnpinnedCores(nearest, seen)
		}
		return result.Outcome == solve.Fits
	})
	return nearest
}

// union is the states of two lists in the order of a scope. Of two for one place, it has that of the first list.
func union(first, second ledger.Scope) ledger.Scope {
	all := slices.Concat(first, second)
	slices.SortStableFunc(all, ledger.CompareNames)
	return slices.CompactFunc(all, func(a, b *ledger.NodeState) bool { return ledger.CompareNames(a, b) == 0 })
}

// releaseInOrder empties nodes in turn until so many holds are released, and lists those that it has changed.
func (s *Scheduler) releaseInOrder(nodes ledger.Scope, count int) ledger.Scope {
	var freed ledger.Scope
	for i := 0; count > 0 && i < len(nodes); i++ {
		before := nodes[i]
		entries := before.EntriesDuring(ledger.Span{Start: s.request.Now.UnixMicro(), End: s.view.span.End})
		slices.SortFunc(entries, firstToEnd)
		released := min(count, len(entries))
		after := before.Vacated().WithClaims(entries[released:]...)
		s.spendOnRebuild(before, after)
		freed = append(freed, after)
		count -= released
	}
	return freed
}

// firstToEnd breaks every tie, so that the order does not depend on when the holds were granted.
func firstToEnd(a, b ledger.Entry) int {
	return cmp.Or(
		ledger.CompareEnds(a, b),
		ledger.CompareStarts(a, b),
		strings.Compare(a.Claim.ID, b.Claim.ID),
		strings.Compare(a.Hold.Part.Request, b.Hold.Part.Request),
		a.Hold.Part.Index-b.Hold.Part.Index,
	)
}

// lack is how far a node is from taking the largest part: by its cards, then by its CPU, and then,
// for a whole instance, by its number of holds.
type lack struct {
	cards, millis, holds int64
}

func (a lack) compare(b lack) int {
	return cmp.Or(cmp.Compare(a.cards, b.cards), cmp.Compare(a.millis, b.millis), cmp.Compare(a.holds, b.holds))
}

func (s *Scheduler) lackOf(state *ledger.NodeState, backfill []ledger.Entry) lack {
	need := &s.footprintsOfParts()[0].Each
	room := state.RoomDuring(s.view.span, backfill)
	l := lack{cards: max(need.Cards-room.Cards, 0), millis: max(need.Millis-room.Millis, 0)}
	if need.Idle > room.Idle {
		l.holds = int64(len(state.Entries) + len(backfill))
	}
	return l
}

// lackBesideWaiters is lackOf with the holds that are kept for waiters.
func (s *Scheduler) lackBesideWaiters(state *ledger.NodeState) lack {
	if s.view.backfill == nil {
		return s.lackOf(state, nil)
	}
	return s.lackOf(state, s.view.backfill.On(state))
}

// emptiestFirst orders nodes by their lack. Among equals, it puts those with nothing kept for waiters first, then
// those with the fewest cards if the request needs none, and then those with the fewest holds.
func (s *Scheduler) emptiestFirst(nodes ledger.Scope) ledger.Scope {
	type ranked struct {
		lack                           lack
		kept, unneededCards, holds, at int
	}
	needsCards := slices.ContainsFunc(s.footprintsOfParts(), func(f solve.Footprint) bool { return f.Each.Cards > 0 })
	ranks := make([]ranked, len(nodes))
	for i, state := range nodes {
		var kept []ledger.Entry
		if s.view.backfill != nil {
			kept = s.view.backfill.On(state)
		}
		ranks[i] = ranked{lack: s.lackOf(state, kept), kept: len(kept), holds: len(state.Entries), at: i}
		if !needsCards {
			ranks[i].unneededCards = state.Node.Accelerators()
		}
	}
	const stepsToSortNode = 2 * solve.StepsToAssign
	s.steps.Spend(len(nodes) * stepsToSortNode)
	slices.SortFunc(ranks, func(a, b ranked) int {
		if order := a.lack.compare(b.lack); order != 0 {
			return order
		}
		return cmp.Or(a.kept-b.kept, a.unneededCards-b.unneededCards, a.holds-b.holds, a.at-b.at)
	})
	ordered := make(ledger.Scope, len(nodes))
	for i, r := range ranks {
		ordered[i] = nodes[r.at]
	}
	return ordered
}

// HasNearerToFree reports whether any of some nodes lacks less, during a span, than a node of a placement does.
func (s *Scheduler) HasNearerToFree(nodes ledger.Scope, placement []api.Hold, span ledger.Span) bool {
	s = s.during(span)
	var most lack
	used := groupByLocation(placement)
	for _, here := range used {
		if state := s.scope.StateOf(here[0]); state != nil {
			most = slices.MaxFunc([]lack{most, s.lackBesideWaiters(state)}, lack.compare)
		}
	}
	s.steps.Spend(len(nodes) * stepsToReadTimeline)
	return slices.ContainsFunc(nodes, func(state *ledger.NodeState) bool {
		isNearer := s.lackOf(state, nil).compare(most) < 0 && s.lackBesideWaiters(state).compare(most) < 0
		return isNearer && used[locationOf(state)] == nil
	})
}

// preferUnpinnedCores gives holds for later the cores that nobody has pinned at any time, as far as there
// are such. Otherwise they would stand in the way of renewals although other cores are idle.
// seen has the nodes as the search that found the holds saw them.
func (s *Scheduler) preferUnpinnedCores(holds []api.Hold, seen ledger.Scope) {
	for _, here := range groupByLocation(holds) {
		if here[0].Whole || !slices.ContainsFunc(here, func(h *api.Hold) bool { return len(h.Cores) > 0 }) {
			continue
		}
		unpinned := s.scope.StateOf(here[0]).FreeCores()
		var first, rest []int
		for _, core := range seen.StateOf(here[0]).FreeCores() {
			if _, found := slices.BinarySearch(unpinned, core); found {
				first = append(first, core)
			} else {
				rest = append(rest, core)
			}
		}
		cores := slices.Concat(first, rest)
		for _, h := range here {
			if count := len(h.Cores); count > 0 {
				h.Cores = slices.Sorted(slices.Values(cores[:count]))
				cores = cores[count:]
			}
		}
	}
}
