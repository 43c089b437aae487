package queue

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// These bounds keep the planning of a long queue to a fraction of a full search. They were
// chosen by hand; BenchmarkQueue times them. A waiter without backfill holds keeps its place, and
// is still tried before those behind it; it is only not protected from being overtaken.
const (
	// maxPlannedPerClass is how many like waiters get backfill holds of their own. The
	// holds of the last one are kept for long enough to serve all the others.
	maxPlannedPerClass = 16
	// repeatPlanSteps is the work after which only the first waiter of each class is planned.
	repeatPlanSteps = 1_000_000
	// maxPlanSteps is the work after which no further waiter is planned.
	maxPlanSteps = 10_000_000
)

// Backfill is the hardware that is kept free for the waiters ahead of one request. It is
// an immutable value, and its zero value is empty.
type Backfill struct {
	claims []*ledger.Claim // one for each waiter, with its id
}

func (b Backfill) byLocation() scheduler.Backfill {
	var holds scheduler.Backfill
	for _, c := range b.claims {
		holds.Add(c)
	}
	return holds
}

// stillWaiting leaves out the holds of waiters that have been granted, have left or have given up.
func (v *View) stillWaiting(b Backfill) Backfill {
	if len(b.claims) == 0 {
		return b
	}
	waiting := make(map[string]bool, v.queue.Len())
	for _, e := range v.queue.entries {
		waiting[e.waiter.ID] = !e.waiter.hasGivenUp(v.now)
	}
	return Backfill{slices.DeleteFunc(slices.Clone(b.claims), func(c *ledger.Claim) bool { return !waiting[c.ID] })}
}

// backfillSource supplies the backfill holds that a request must respect.
type backfillSource interface {
	// mayConflict is a cheap test. If it reports false, the holds delay no waiter.
	mayConflict(holds []api.Hold) bool
	holds() scheduler.Backfill
}

// givenBackfill supplies holds that were planned earlier.
type givenBackfill struct {
	backfill scheduler.Backfill
}

func (givenBackfill) mayConflict([]api.Hold) bool { return true }

func (g givenBackfill) holds() scheduler.Backfill { return g.backfill }

// plannedBackfill plans holds when they are asked for, for the first so many waiters, among those in a group.
type plannedBackfill struct {
	view  *View
	ahead int
	group string
	steps *solve.Budget
}

func (p plannedBackfill) mayConflict(holds []api.Hold) bool {
	return p.ahead > 0 && p.view.anyCouldUse(p.ahead, p.group, nodesOf(p.view.ledger, holds), p.steps)
}

func (p plannedBackfill) holds() scheduler.Backfill {
	return p.view.backfillOf(p.ahead, p.group, p.steps).byLocation()
}

// backfillOf is the holds of the first so many waiters, among those in a group. If that
// exhausts the budget, the result is incomplete.
func (v *View) backfillOf(ahead int, group string, steps *solve.Budget) Backfill {
	var backfill Backfill
	for _, p := range v.planThrough(ahead, steps).placements {
		if p.position < ahead && p.protected.Group == group {
			backfill.claims = append(backfill.claims, p.protected)
		}
	}
	return backfill
}

// plan is the expected placements of the waiters at the front of the queue. It is worked
// out in order, and only as far as it is needed. It never changes once a view has stored it.
type plan struct {
	// considered is the number of waiters that the plan covers, and steps is what they took.
	considered int
	steps      int64
	placements []expectedPlacement
	// planned counts the waiters of each class that have been planned.
	planned map[*class]int
}

// expectedPlacement has the holds of one waiter twice, with different ends.
type expectedPlacement struct {
	position int
	// expected lasts for as long as the waiter is expected to hold the hardware. Later waiters are planned around it.
	expected *ledger.Claim
	// protected lasts until the waiter must have ended, even if it starts late. Requests are placed around it.
	protected *ledger.Claim
}

// planThrough returns a plan that covers the first so many waiters, unless the budget is exhausted first.
func (v *View) planThrough(count int, budget *solve.Budget) *plan {
	known := v.plan.Load()
	if known == nil {
		known = &plan{}
	}
	if known.considered >= count {
		return known
	}
	p := newPlanner(v, known)
	for p.plan.considered < count && p.planNext(budget) {
		p.plan.considered++
	}
	// Other readers may have extended the plan meanwhile. The view keeps the longest.
	for {
		stored := v.plan.Load()
		if (stored != nil && stored.considered >= p.plan.considered) || v.plan.CompareAndSwap(stored, p.plan) {
			return p.plan
		}
	}
}

// planner extends its own copy of a plan.
type planner struct {
	view *View
	plan *plan
	// expected has the expected holds of the plan, by group.
	expected map[string]scheduler.Backfill
}

func newPlanner(v *View, from *plan) *planner {
	own := *from
	own.placements = slices.Clip(from.placements)
	own.planned = map[*class]int{}
	maps.Copy(own.planned, from.planned)
	p := &planner{view: v, plan: &own, expected: map[string]scheduler.Backfill{}}
	for _, placement := range own.placements {
		p.expect(placement.expected)
	}
	return p
}

func (p *planner) expect(c *ledger.Claim) {
	holds := p.expected[c.Group]
	holds.Add(c)
	p.expected[c.Group] = holds
}

// planNext gives the next waiter its backfill holds, if it gets any. If that exhausts the
// budget it leaves the plan as it was, and reports false.
func (p *planner) planNext(budget *solve.Budget) bool {
	position := p.plan.considered
	e := p.view.queue.entries[position]
	if !p.shouldPlan(e) {
		return true
	}
	if !budget.Spend(1) {
		return false
	}
	w := &e.waiter
	usedBefore := budget.Used()
	expectation := scheduler.New(p.view.ledger, w.requestAt(p.view.now), budget).Expect(p.expected[w.Group])
	if budget.Exhausted() {
		return false
	}
	p.plan.steps += budget.Used() - usedBefore
	p.plan.planned[e.class]++
	if !expectation.Separate {
		p.plan.planned[e.class] = maxPlannedPerClass // Later like waiters would find nothing new.
	}
	if expectation.Holds == nil {
		return true
	}

	claim := ledger.Claim{
		ID:      w.ID,
		Kind:    w.Kind,
		Name:    w.Name,
		Project: w.Project,
		Group:   w.Group,
		Holds:   expectation.Holds,
	}
	start := expectation.Span.Start
	placement := expectedPlacement{
		position:  position,
		expected:  claim.AsBackfill(expectation.Span),
		protected: claim.AsBackfill(ledger.Span{Start: start, End: p.keepUntil(position, start)}),
	}
	p.plan.placements = append(p.plan.placements, placement)
	p.expect(placement.expected)
	return true
}

func (p *planner) shouldPlan(e *entry) bool {
	planned := p.plan.planned[e.class]
	switch {
	case e.waiter.hasGivenUp(p.view.now) || planned == maxPlannedPerClass:
		return false
	case planned > 0:
		return p.plan.steps <= repeatPlanSteps
	default:
		return p.plan.steps <= maxPlanSteps
	}
}

// keepUntil is when the backfill holds of the waiter at a position end. If it is the last
// of its class to be planned, they also stand for the like waiters behind it.
func (p *planner) keepUntil(position int, start int64) int64 {
	entries := p.view.queue.entries
	e := entries[position]
	end := e.waiter.latestEnd(start)
	if p.plan.planned[e.class] < maxPlannedPerClass {
		return end
	}
	for _, later := range entries[position+1:] {
		if later.class == e.class {
			end = max(end, later.waiter.latestEnd(start))
		}
	}
	return end
}
