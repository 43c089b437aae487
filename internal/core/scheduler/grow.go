package scheduler

import (
	"slices"
	"sort"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// stepsPerCount bounds the try at one count, and [solve.SearchSteps] all the tries together. That leaves steps for
// the 15 tries that one request of up to [api.MaxParts] parts can take, however hard each is to decide.
const stepsPerCount = solve.SearchSteps / 16

// Grow takes the holds with which the request's least parts fit, and returns those of as many parts as fit. Elastic
// requests grow in the order of their names. A count that it cannot decide within its steps is taken not to fit,
// so it never returns fewer parts than the least.
func (s *Scheduler) Grow(least []api.Hold) []api.Hold {
	var most demand.Demand
	s.steps.Within(solve.SearchSteps, func() { most = s.mostThatFits() })
	if len(most.Parts) == len(s.request.Demand.Parts) {
		return least
	}
	if attempt := s.withDemand(most).Place(); attempt.Outcome == solve.Fits {
		return attempt.Holds
	}
	return least
}

// mostThatFits is the request's demand at the largest counts that are known to fit. Whatever fits still does with
// a part less, so each count is found by binary search.
func (s *Scheduler) mostThatFits() demand.Demand {
	d := s.request.Demand
	nodes := s.nodesToGrowOn()
	if most := d.AtMost(); s.withDemand(most).fitsOn(nodes) {
		return most
	}
	counts := d.Counts()
	for _, e := range d.Elastic {
		fitsAfter := func(increments int) bool {
			counts[e.Request] = e.Least + increments*e.Step
			return !s.steps.Exhausted() && s.withDemand(d.AtCounts(counts)).fitsOn(nodes)
		}
		increments := 0
		if fitsAfter(1) { // After a request that has taken all the room, this one try settles each of the others.
			increments = 1 + sort.Search((e.Most-e.Least)/e.Step-1, func(i int) bool { return !fitsAfter(i + 2) })
		}
		counts[e.Request] = e.Least + increments*e.Step
	}
	return d.AtCounts(counts)
}

// nodesToGrowOn is the scope as the request sees it. For a new claim it has only the nodes that may take some part.
func (s *Scheduler) nodesToGrowOn() ledger.Scope {
	nodes := s.scope
	if s.request.Replaces == "" {
		nodes, _ = s.withRoom(nodes.Map(s.request.AtStart))
	}
	return s.mapCounted(nodes, s.view.See)
}

// fitsOn reports whether the request is known to fit on some nodes, which are already seen through the view.
func (s *Scheduler) fitsOn(nodes ledger.Scope) bool {
	sc := scenario{nodes, s.allowance()}
	plan := s.planEdit(sc)
	if s.request.Demand.ForbidsMoves { // More parts must not be the reason why the edit is refused.
		plan.pinned = slices.Concat(plan.pinned, plan.movableParts())
		plan.movable = nil
	}
	return s.probe(sc, plan, stepsPerCount) == solve.Fits
}

// withDemand is a scheduler for the same request, budget and backfill, with another demand.
func (s *Scheduler) withDemand(d demand.Demand) *Scheduler {
	request := *s.request
	request.Demand = d
	return New(s.ledger, request, s.steps).Around(s.view.backfill)
}
