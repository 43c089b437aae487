package queue

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// Update replaces the waiter that has the same id, priority and ticket. The waiter keeps its plan.
func (q *Queue) Update(w Waiter) {
	plan := q.Plan(w.ID)
	q.Remove(w.ID, w.Priority(), w.Ticket)
	q.Add(w)
	if plan != nil { // Remove has then made the plans the queue's own.
		at := slices.IndexFunc(q.entries, func(e *entry) bool { return e.ID == w.ID })
		q.plans.add(newPlanned(q.entries[at], *plan))
	}
}

// RenameInstance makes the plans follow an instance to its new name.
func (q *Queue) RenameInstance(from, to string) {
	affected := q.plans.byInstance[from]
	q.plans = q.plans.clone()
	for _, p := range affected {
		plan := p.Plan
		plan.Holds = ledger.WithInstanceRenamed(plan.Holds, from, to)
		q.plans.remove(p)
		q.plans.add(newPlanned(p.waiter, plan))
	}
}
