package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// triesPerGrowth is into how many shares the steps for finding the counts are divided. Each try gets one, so that
// a count that is hard to decide leaves steps for the smaller ones. No more tries than this fail for one request
// of up to [api.MaxParts] parts.
const triesPerGrowth = 12

// Grow takes the holds with which the request's least parts fit, and returns those of as many parts as fit. Elastic
// requests grow in the order of their names. It may spend so many steps on finding the counts, and as many again on
// placing them. A count that it cannot decide within those is passed over, so it never returns fewer than the least.
func (s *Scheduler) Grow(least []api.Hold, steps int64) []api.Hold {
	d := s.request.Demand
	if len(d.Elastic) == 0 {
		return least
	}
	var most demand.Demand
	s.steps.Within(steps, func() { most = s.mostThatFits(steps / triesPerGrowth) })
	if len(most.Parts) == len(d.Parts) {
		return least
	}
	var attempt Attempt
	s.steps.Within(steps, func() { attempt = s.withDemand(most).Place() })
	if attempt.Outcome != solve.Fits {
		return least
	}
	return attempt.Holds
}

// mostThatFits is the request's demand at the largest counts that are known to fit. Each try may take so many steps.
// Whatever fits still does with a part less, so the counts can be found by halving.
func (s *Scheduler) mostThatFits(stepsPerTry int64) demand.Demand {
	d := s.request.Demand
	nodes := s.nodesToGrowOn()
	fits := func(wanted demand.Demand) bool {
		return !s.steps.Exhausted() && s.withDemand(wanted).fitsOn(nodes, stepsPerTry)
	}
	if most := d.AtMost(); fits(most) {
		return most
	}
	counts := d.Counts()
	for _, e := range d.Elastic {
		// Galloping tries small counts first. Those are the cheaper to decide, and gain something if steps run out.
		increments := Gallop((e.Most-e.Least)/e.Step, func(i int) bool {
			counts[e.Request] = e.Least + (i+1)*e.Step
			return s.steps.Exhausted() || !fits(d.AtCounts(counts))
		})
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
func (s *Scheduler) fitsOn(nodes ledger.Scope, steps int64) bool {
	sc := scenario{nodes, s.allowance()}
	plan := s.planEdit(sc)
	if s.request.Demand.ForbidsMoves { // More parts must not be the reason why the edit is refused.
		plan.pinned = slices.Concat(plan.pinned, plan.movableParts())
		plan.movable = nil
	}
	return s.probe(sc, plan, steps) == solve.Fits
}

// withDemand is a scheduler for the same request, budget and backfill, with another demand.
func (s *Scheduler) withDemand(d demand.Demand) *Scheduler {
	request := *s.request
	request.Demand = d
	return New(s.ledger, request, s.steps).Around(s.view.backfill)
}
