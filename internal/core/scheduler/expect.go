package scheduler

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// Expectation is the placement that a waiter is likeliest to get, and when it will have it.
type Expectation struct {
	// Holds is nil if the waiter could not be granted even with nothing held.
	Holds []api.Hold
	Span  ledger.Span
	// Separate is set if the holds were found beside those that earlier waiters expect. If
	// not, this waiter expects the same hardware as they do, or none.
	Separate bool
}

// Expect works out the expected placement of a request that is waiting. It keeps clear
// of the holds that earlier waiters expect if it can.
func (s *Scheduler) Expect(earlier Backfill) Expectation {
	if s.groupIsGone() {
		return Expectation{}
	}
	usable := scenario{quota: s.allowance()}
	var feasible bool
	s.steps.Within(explain.ProbeSteps, func() {
		usable.nodes = s.usableNodes()
		feasible = s.fitsAsNew(scenario{usable.nodes.Vacated(), usable.quota})
	})
	if !feasible {
		return Expectation{}
	}
	expected := s.withBackfill(earlier).likeliest(usable)
	if expected.Holds != nil {
		expected.Separate = true
		return expected
	}
	if earlier.isEmpty() {
		return Expectation{}
	}
	return s.likeliest(usable)
}

// likeliest is the placement that comes free first. If none is sure to, it is the one that is
// nearest to being free, which may be granted at any time. The nodes must cover all time.
func (s *Scheduler) likeliest(usable scenario) Expectation {
	// A booking keeps its start however long it waits. Any other claim starts when it is granted.
	isBooking := !s.request.Demand.Lease.StartsAt.IsZero()
	expected := Expectation{Span: s.view.span}
	s.steps.Within(explain.ProbeSteps, func() {
		expected.Holds = s.anyPlacement(scenario{s.view.seeAll(usable.nodes), usable.quota})
		if expected.Holds == nil && !isBooking {
			expected = s.firstToComeFree(usable.nodes)
		}
	})
	if expected.Holds != nil {
		return expected
	}

	expected.Span = s.view.span
	if !isBooking {
		expected.Span.End = ledger.Never
	}
	s.steps.Within(explain.ProbeSteps, func() { expected.Holds = s.nearestToFree(usable) })
	return expected
}

// firstToComeFree is a placement at the earliest later start. It spends at most half of
// a probe's steps on finding that start, and leaves the rest for finding holds.
func (s *Scheduler) firstToComeFree(nodes ledger.Scope) Expectation {
	var start int64
	var found bool
	s.steps.Within(explain.ProbeSteps/2, func() { start, found = s.earliestStart(nodes, time.Microsecond) })
	if !found {
		return Expectation{}
	}
	return Expectation{Holds: s.anyPlacement(s.scenarioFrom(nodes, start)), Span: s.request.SpanFrom(start)}
}

// nearestToFree imagines holds released, node by node from the emptiest, until the request fits.
func (s *Scheduler) nearestToFree(usable scenario) []api.Hold {
	during := func(state *ledger.NodeState) *ledger.NodeState { return state.During(s.view.span) }
	nodes := s.mapCounted(usable.nodes, during)
	order := s.emptiestFirst(nodes)
	held := 0
	for _, state := range nodes {
		held += len(state.Entries)
	}
	var nearest []api.Hold
	gallop(held, func(lastReleased int) bool {
		if s.steps.Exhausted() {
			return false
		}
		freed := s.releaseInOrder(nodes, order, lastReleased+1)
		holds := s.anyPlacement(scenario{s.view.seeAll(freed), usable.quota})
		if holds != nil {
			nearest = holds
		}
		return holds != nil
	})
	return nearest
}

// releaseInOrder is the nodes with so many holds released. It empties them in the given order.
func (s *Scheduler) releaseInOrder(nodes ledger.Scope, order []int, count int) ledger.Scope {
	freed := slices.Clone(nodes)
	for i := 0; count > 0; i++ {
		before := nodes[order[i]]
		released := min(count, len(before.Entries))
		entries := slices.SortedFunc(slices.Values(before.Entries), firstToEnd)
		after := before.Vacated().WithClaims(entries[released:]...)
		s.spendOnRebuild(before, after)
		freed[order[i]] = after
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

// emptiestFirst orders the positions of nodes by how much they have free for the largest
// part: first of its cards, then of its CPU, and then by having the fewest holds.
func (s *Scheduler) emptiestFirst(nodes ledger.Scope) []int {
	type emptiness struct {
		cards, millis int64
		holds         int
	}
	largest := solve.AllShapes(s.request.Demand)[0]
	keys := make([]emptiness, len(nodes))
	order := make([]int, len(nodes))
	for i, state := range nodes {
		order[i] = i
		keys[i].holds = len(state.Entries)
		if len(largest.Needs) > 0 {
			keys[i].cards = largest.Needs[0].Available(state)
		}
		if largest.Takes.Millis > 0 {
			keys[i].millis = min(state.Free.Amounts.Millis, largest.Takes.Millis)
		}
	}
	const stepsToSortNode = 2 * solve.StepsToAssign
	s.steps.Spend(len(nodes) * stepsToSortNode)
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := keys[i], keys[j]
		return cmp.Or(cmp.Compare(b.cards, a.cards), cmp.Compare(b.millis, a.millis), a.holds-b.holds)
	})
	return order
}
