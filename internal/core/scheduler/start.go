package scheduler

import (
	"slices"
	"sort"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// gapSteps is the budget for trying each gap between bookings for an earlier start. It was
// chosen by hand; on a small fleet it covers every gap, and it keeps a large one's refusals quick.
const gapSteps = 300_000

// FitsFrom finds a later start, on a whole second, at which a new claim fits without delaying
// a waiter. It is the earliest one, unless bookings leave more gaps than there are steps for.
func (s *Scheduler) FitsFrom(backfill Backfill) (time.Time, bool) {
	var start int64
	var found bool
	s.steps.Within(explain.ProbeSteps, func() {
		start, found = s.withBackfill(backfill).earliestStart(s.usableNodes(), time.Second)
	})
	return time.UnixMicro(start), found
}

// usableNodes is the part of the scope that could take some part if nothing were held.
func (s *Scheduler) usableNodes() ledger.Scope {
	shapes := solve.AllShapes(s.request.Demand)
	var usable ledger.Scope
	for _, state := range s.scope {
		couldUse := func(sh *solve.Shape) bool { return s.steps.Spend(solve.StepsToVisit) && sh.CouldUse(state) }
		if slices.ContainsFunc(shapes, couldUse) {
			usable = append(usable, state)
		}
	}
	return usable
}

// earliestStart finds a later start, on a multiple of the resolution, at which the request fits.
//
// Only the times at which something ends are worth trying. If future bookings and backfill
// are ignored, free space only grows with time, so a binary search finds a time before which
// nothing can fit. That is usually the answer too. If not, a second binary search finds some
// start that fits, and a linear scan looks for an earlier gap.
func (s *Scheduler) earliestStart(nodes ledger.Scope, resolution time.Duration) (int64, bool) {
	starts := s.endTimes(nodes, resolution.Microseconds())
	lowerBound := gallop(len(starts), func(i int) bool {
		// This span runs backwards. It overlaps the holds that have begun now, and end after starts[i].
		stillHeld := ledger.Span{Start: starts[i], End: s.view.span.Start + 1}
		during := func(state *ledger.NodeState) *ledger.NodeState { return state.During(stillHeld) }
		return s.fitsAsNew(scenario{nodes: s.mapCounted(nodes, during)})
	})
	starts = starts[lowerBound:]

	fitsAt := func(i int) bool { return s.fitsAsNew(s.scenarioFrom(nodes, starts[i])) }
	first := gallop(len(starts), fitsAt)
	s.steps.Within(gapSteps, func() {
		for i := 1; i < first && !s.steps.Exhausted(); i++ { // gallop has tried 0.
			if fitsAt(i) {
				first = i
			}
		}
	})
	if first == len(starts) {
		return 0, false
	}
	return starts[first], true
}

// endTimes lists the future times at which a hold on the nodes ends, or some quota
// returns. They are rounded up to the resolution, and lie before the end of the request's group.
func (s *Scheduler) endTimes(nodes ledger.Scope, resolution int64) []int64 {
	var last int64 = ledger.Never
	if group := s.ledger.Claim(s.request.Group); group != nil {
		last = group.Span().End
	}
	var ends []int64
	add := func(c *ledger.Claim) {
		if end := c.Span().End; end > s.view.span.Start && end <= last-resolution {
			ends = append(ends, (end+resolution-1)/resolution*resolution)
		}
	}
	for _, state := range nodes {
		for _, e := range state.Entries {
			add(e.Claim)
		}
		for _, e := range s.view.backfill.on(state) {
			add(e.Claim)
		}
	}
	if account := s.ledger.Account(s.request.Project); account != nil && ends != nil {
		for c := range account.StartingBefore(ledger.Never) {
			add(c)
		}
	}
	s.steps.Spend(len(ends) * solve.StepsToVisit)
	slices.Sort(ends)
	return slices.Compact(ends)
}

// scenarioFrom is what the request would find if it started at another time.
func (s *Scheduler) scenarioFrom(nodes ledger.Scope, start int64) scenario {
	later := *s
	later.view.span = s.request.SpanFrom(start)
	return scenario{s.mapCounted(nodes, later.view.See), later.allowance()}
}

// mapCounted is [ledger.Scope.Map], and spends steps for each state that has to be rebuilt.
func (s *Scheduler) mapCounted(nodes ledger.Scope, change func(*ledger.NodeState) *ledger.NodeState) ledger.Scope {
	return nodes.Map(func(before *ledger.NodeState) *ledger.NodeState {
		after := change(before)
		if after != before {
			s.spendOnRebuild(before, after)
		}
		return after
	})
}

// spendOnRebuild counts a few allocations, the adding up of the entries that stay, and a pass over all of them.
func (s *Scheduler) spendOnRebuild(before, after *ledger.NodeState) {
	const allocations, entriesPerStep = 4, 4
	s.steps.Spend(solve.StepsToAssign*(allocations+len(after.Entries)) + len(before.Entries)/entriesPerStep)
}

// gallop is an exponential search. It finds a number below n that passes a test while the
// one before it fails, or returns n. It is quick when that number is small.
func gallop(n int, passes func(int) bool) int {
	for low, stride := 0, 1; low < n; stride *= 2 {
		high := min(low+stride, n) - 1
		if passes(high) {
			return low + sort.Search(high-low, func(i int) bool { return passes(low + i) })
		}
		low = high + 1
	}
	return n
}
