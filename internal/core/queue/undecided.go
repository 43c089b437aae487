package queue

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// Undecided lists, in order, the ids of the waiters at the front whose searches ran out of steps when the queue
// was served. Give each a full search with [View.Resolve], outside any lock.
func (v *View) Undecided() []string {
	var ids []string
	if !v.queue.HasUndecided() {
		return nil
	}
	for _, e := range v.inOrder() {
		if p := v.queue.plans.byID[e.ID]; p != nil && p.Undecided > 0 {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// HasUndecided reports whether [View.Undecided] would list anyone.
func (q Queue) HasUndecided() bool {
	for _, p := range q.plans.byID {
		if p.Undecided > 0 {
			return true
		}
	}
	return false
}

// Resolution is the result of a full search for one waiter.
type Resolution struct {
	ID string
	// IsHard is set if even that search was long, and found no start.
	IsHard bool

	plan Plan
	// undecided is the count that the waiter's plan had before the search.
	undecided int64
}

// Resolve plans for one of the undecided waiters with a full search.
func (v *View) Resolve(id string) Resolution {
	old := v.queue.plans.byID[id]
	r := &round{queue: &v.queue, ledger: v.ledger, now: v.now, quota: newQuotaCheck(v.ledger, v.now)}
	steps := solve.Unlimited()
	plan := r.searchFor(old.waiter, v.isAheadOf(old.waiter), steps).afresh(old)
	return Resolution{id, !plan.isDue(v.now) && steps.Used() >= solve.SearchSteps, plan, old.Undecided}
}

// Adopt gives a waiter the plan that a full search has found, perhaps on an earlier ledger. The next
// call to Serve checks the plan, and grants the waiter if it is due.
func (q *Queue) Adopt(found Resolution) {
	old := q.plans.byID[found.ID]
	if old == nil || old.Undecided == 0 {
		return
	}
	plan := old.placed(found.plan.Holds, found.plan.Start, found.plan.Assured)
	if old.Undecided == found.undecided { // Otherwise there may be room that the search has not seen.
		plan.Undecided = 0
	}
	q.plans = q.plans.clone()
	q.plans.remove(old)
	q.plans.add(newPlanned(old.waiter, plan))
	q.note(change{kind: adopted, id: found.ID})
	q.note(change{kind: taken, project: old.waiter.Project, holds: plan.Holds})
	q.note(change{kind: planDropped, project: old.waiter.Project, holds: old.Holds})
}
