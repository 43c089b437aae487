package queue

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// onPreferredModels is a plan that is due, moved to models that the waiter prefers if those are free as well. A plan
// changes only for a sooner start, so it does not know of such a model if that has come free for the same time.
// A waiter that has its plan by its right to pre-empt keeps it, so that no claim has ended for nothing.
func (r *round) onPreferredModels(e *entry, plan Plan) Plan {
	if !e.Demand.FallsBack() || plan.Preempts {
		return plan
	}
	s := r.searchFor(e, r.isAhead, solve.Unlimited()) // It runs once for each grant, so it can be a full search.
	plan.Holds = s.scheduler().OnPreferredModels(s.allNodes, plan.Holds)
	return plan
}
