package scheduler

import (
	"slices"
	"sort"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/models"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// gapSteps is the budget for trying each gap between bookings for an earlier start. It was
// chosen by hand; on a small fleet it covers every gap, and it keeps a large one's searches quick.
const gapSteps = 60_000

// stepsToReadTimeline is the cost of looking up one node's room, which is mostly cached.
const stepsToReadTimeline = solve.StepsToVisit / 2

// Opening is a placement for a new claim, and the time from which it is free.
type Opening struct {
	Holds []api.Hold
	Start int64
}

// FitsFrom finds a later start, on a whole second, at which a new claim fits. It is the
// earliest one, unless bookings leave more gaps than there are steps for.
func (s *Scheduler) FitsFrom() (time.Time, bool) {
	var start int64
	var found bool
	s.steps.Within(explain.ProbeSteps, func() {
		nodes := s.UsableNodes()
		starts := s.endTimes(nodes, s.view.span.Start, ledger.Never, time.Second.Microseconds())
		start, found = s.firstThatFits(nodes, starts)
	})
	return time.UnixMicro(start), found
}

// UsableNodes is the part of the scope that could take some part if nothing were held.
func (s *Scheduler) UsableNodes() ledger.Scope {
	selections := solve.Selections(solve.AllShapes(s.request.Demand), s.scope, s.steps)
	return solve.NodesFor(selections, func(state *ledger.NodeState, shapes []*solve.Shape) bool {
		couldUse := func(sh *solve.Shape) bool { return s.steps.Spend(solve.StepsToVisit) && sh.CouldUse(state) }
		return slices.ContainsFunc(shapes, couldUse)
	})
}

// Earliest finds the first opening on some nodes, from the start of the request's window until just
// before a time. A booking can only start as it asks. If there is none, the opening has no holds;
// that is a proof unless the budget is exhausted.
func (s *Scheduler) Earliest(nodes ledger.Scope, before int64) Opening {
	if s.groupIsGone() {
		return Opening{}
	}
	if !s.request.Demand.Lease.StartsAt.IsZero() {
		before = min(before, s.view.span.Start+1)
	}
	if group := s.ledger.Claim(s.request.Group); group != nil {
		before = min(before, group.Span().End)
	}

	// The first time at which the totals allow the largest part is usually the answer.
	start := s.firstWithRoom(nodes, &s.footprintsOfParts()[0].Each, before)
	if start >= before {
		return Opening{}
	}
	if opening := s.openingAt(nodes, start); opening.Holds != nil || start+1 == before {
		return opening
	}
	start, found := s.firstThatFits(nodes, s.endTimes(nodes, start, before, 1))
	if !found {
		return Opening{}
	}
	return s.openingAt(nodes, start)
}

// FitsAtOnce reports whether a new claim is known to fit on some nodes from the start of its window.
func (s *Scheduler) FitsAtOnce(nodes ledger.Scope) bool {
	sc, possible := s.scenarioFrom(nodes, s.view.span.Start)
	return possible && s.fitsAsNew(sc)
}

// HasRoomBefore reports whether the totals of any of some nodes allow any part to start before a time.
func (s *Scheduler) HasRoomBefore(nodes ledger.Scope, before int64) bool {
	return slices.ContainsFunc(s.footprintsOfParts(), func(f solve.Footprint) bool {
		return s.firstWithRoom(nodes, &f.Each, before) < before
	})
}

func (s *Scheduler) footprintsOfParts() []solve.Footprint {
	if s.footprints == nil {
		s.footprints = solve.DistinctFootprints(solve.AllShapes(s.request.Demand))
	}
	return s.footprints
}

// firstWithRoom is the first start at which the totals of some node cover a need, or before if there is none.
func (s *Scheduler) firstWithRoom(nodes ledger.Scope, need *ledger.Room, before int64) int64 {
	s.steps.Spend(len(nodes) * stepsToReadTimeline)
	first := before
	for _, state := range nodes {
		// The timeline without backfill is cached, and rules out most nodes.
		if state.Timeline().FirstStart(need, s.view.span, first) < first {
			first = s.view.timelineOf(state).FirstStart(need, s.view.span, first)
		}
	}
	return first
}

// openingAt is the best placement from one start. It has no holds if there is none.
func (s *Scheduler) openingAt(nodes ledger.Scope, start int64) Opening {
	sc, possible := s.scenarioFrom(nodes, start)
	if !possible {
		return Opening{}
	}
	bestOfThese := func(p models.Problem) solve.Result { return p.Solve(solve.BestFit) }
	result := s.solveEdit(sc, editPlan{}, solve.SearchSteps, bestOfThese)
	if result.Outcome != solve.Fits || s.steps.Exhausted() { // With more steps, it might be a better one.
		return Opening{}
	}
	holds := s.startingAt(start).holdsToGrant(result.Parts, nodes)
	if start > s.view.span.Start {
		s.preferUnpinnedCores(holds, sc.nodes)
	}
	return Opening{holds, start}
}

// firstThatFits picks one of some starts, which are in order. It gallops to a start that fits while the
// one before does not. That is the first unless bookings leave gaps, which a linear scan then looks for.
func (s *Scheduler) firstThatFits(nodes ledger.Scope, starts []int64) (int64, bool) {
	fitsAt := func(i int) bool {
		if s.steps.Exhausted() {
			return false
		}
		sc, possible := s.scenarioFrom(nodes, starts[i])
		return possible && s.fitsAsNew(sc)
	}
	first := Gallop(len(starts), fitsAt)
	s.steps.Within(gapSteps, func() {
		for i := 1; i < first && !s.steps.Exhausted(); i++ { // Gallop has tried 0.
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

// endTimes lists the times between two others at which a hold on the nodes ends, or some quota returns. Only
// those are worth trying as starts. They are rounded up to the resolution, and lie within the request's group.
func (s *Scheduler) endTimes(nodes ledger.Scope, after, before, resolution int64) []int64 {
	if group := s.ledger.Claim(s.request.Group); group != nil {
		before = min(before, group.Span().End)
	}
	var ends []int64
	add := func(c *ledger.Claim) {
		if end := c.Span().End; end > after && end <= before-resolution {
			ends = append(ends, (end+resolution-1)/resolution*resolution)
		}
	}
	for _, state := range nodes {
		for _, e := range state.Entries {
			add(e.Claim)
		}
		for _, e := range s.view.backfillOn(state) {
			add(e.Claim)
		}
	}
	if accounts := s.accounts(); len(accounts) > 0 {
		for _, c := range s.othersIn(accounts[0], ledger.Span{Start: after, End: ledger.Never}) {
			add(c)
		}
	}
	s.steps.Spend(len(ends) * solve.StepsToVisit)
	slices.Sort(ends)
	return slices.Compact(ends)
}

// scenarioFrom is what the request would find if it started at another time. It has only the nodes whose
// totals allow some part. It reports false if the totals of all together are too little.
func (s *Scheduler) scenarioFrom(nodes ledger.Scope, start int64) (scenario, bool) {
	later := s.startingAt(start)
	roomy, enough := later.withRoom(nodes)
	if !enough {
		return scenario{}, false
	}
	quota := later.allowance()
	if quota.Bounded() && !quota.CouldCover(solve.AllShapes(s.request.Demand)) {
		return scenario{}, false
	}
	return scenario{s.mapCounted(roomy, later.view.See), quota}, true
}

// startingAt is a scheduler for the same request and budget, with the window moved to another start.
func (s *Scheduler) startingAt(start int64) *Scheduler {
	if start == s.view.span.Start {
		return s
	}
	return s.during(s.request.SpanFrom(start))
}

// withRoom lists the nodes whose totals allow some part during the window. It also reports whether
// they are enough for all parts of the largest shape, within one domain that all parts must share.
func (s *Scheduler) withRoom(nodes ledger.Scope) (roomy ledger.Scope, enough bool) {
	s.steps.Spend(len(nodes) * stepsToReadTimeline)
	footprints := s.footprintsOfParts()
	largest := &footprints[0]
	shared := s.request.Demand.Topology.Shared()
	if s.request.Demand.HasExemptParts() {
		shared = nil // The largest shape may be one of those.
	}
	partsByDomain := map[string]int64{}
	for _, state := range nodes {
		room := state.Timeline().During(s.view.span)
		if !solve.AllowsAny(&room, footprints) {
			continue
		}
		if backfill := s.view.backfillOn(state); len(backfill) > 0 {
			s.steps.Spend((len(state.Entries) + len(backfill)) * solve.StepsToAssign)
			room = state.RoomDuring(s.view.span, backfill)
		}
		if solve.AllowsAny(&room, footprints) {
			roomy = append(roomy, state)
			domain := state.Node.Domain(shared)
			partsByDomain[domain] += room.Times(&largest.Each)
			enough = enough || partsByDomain[domain] >= largest.Count
		}
	}
	return roomy, enough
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

// Gallop is an exponential search. It finds a number below n that passes a test while the
// one before it fails, or returns n. It is quick when that number is small.
func Gallop(n int, passes func(int) bool) int {
	for low, stride := 0, 1; low < n; stride *= 2 {
		high := min(low+stride, n) - 1
		if passes(high) {
			return low + sort.Search(high-low, func(i int) bool { return passes(low + i) })
		}
		low = high + 1
	}
	return n
}
