package queue

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

func (w *Waiter) isElastic() bool { return len(w.Demand.Elastic) > 0 }

// grown is the holds to grant a waiter whose plan is due. The plan has only its least parts. An elastic waiter gets as
// many more as delay neither the plans that it has kept clear of nor any that a waiter has by its right to pre-empt.
func (r *round) grown(s *search, plan Plan) []api.Hold {
	e := s.waiter
	if !e.isElastic() {
		return plan.Holds
	}
	inTheWay := *s.backfill
	inTheWay.yields = func(p *planned) bool { return p.waiter != e && (p.Preempts || s.backfill.yields(p)) }

	l, request := r.ledger, e.requestAt(r.now)
	old := r.queue.plans.byID[e.ID]
	wasPlanned := old != nil && slices.EqualFunc(old.Holds, plan.Holds, api.Hold.Equal)
	if wasPlanned || plan.Preempts {
		l, request = r.asEditOfPlan(e, plan)
	}
	// Like the search for victims, this runs under the database's lock within the budgets of a full search.
	steps := solve.Unlimited()
	holds := scheduler.New(l, request, steps).Around(&inTheWay).Grow(plan.Holds)
	r.queue.stepsSpent += steps.Used()
	if s.fault(holds) != nil {
		return plan.Holds
	}
	return holds
}

// asEditOfPlan is a copy of the ledger in which a waiter has its planned holds, and a request that adds to those.
func (r *round) asEditOfPlan(e *entry, plan Plan) (*ledger.Ledger, ledger.Request) {
	l := r.ledger.Clone()
	if plan.Preempts && r.quota.mayBorrow(e) && !r.quota.borrows(e) {
		// It has passed others because it does not borrow, and they could take it all back if it did.
		quota := l.Quota(e.Project)
		l.SetQuota(e.Project, quota, quota)
	}
	request := e.requestAt(r.now)
	request.Replaces = e.ID
	request.Before = e.Demand.AtLeast()
	l.Grant(ledger.Claim{
		ID: e.ID, Kind: e.Kind, Project: e.Project, Group: e.Group, During: request.During, Holds: plan.Holds,
		Preemptible: e.Demand.Lease.Preemptible,
	})
	return l, request
}

// PromisedStart is the start of a waiter's plan if no waiter that is now in the queue can delay it, or else zero.
func (v *View) PromisedStart(id string) time.Time {
	p := v.queue.plans.byID[id]
	if p == nil || !p.isPromise(v.policy.QueueOrder()) {
		return time.Time{}
	}
	v.outgrowableOnce.Do(func() { v.outgrowable = v.findOutgrowable() })
	if v.outgrowable[p.waiter] {
		return time.Time{}
	}
	return p.Start
}

// findOutgrowable finds the waiters whose planned hardware or quota an elastic waiter ahead may take at its grant.
// Such a waiter would then plan anew, so the same goes for the waiters behind it.
func (v *View) findOutgrowable() map[*entry]bool {
	if !slices.ContainsFunc(v.queue.entries, func(e *entry) bool { return e.isElastic() }) {
		return nil
	}
	outgrowable := map[*entry]bool{}
	mayTakeMore := map[*class]*entry{}
	for _, e := range v.inOrder() {
		if p := v.queue.plans.byID[e.ID]; p != nil && !p.Preempts {
			hasQuota := len(v.ledger.Accounts(e.Project, true)) > 0
			for _, other := range mayTakeMore {
				if (hasQuota && other.Project == e.Project) || areRivals(v.ledger, other, e) {
					outgrowable[e] = true
				}
			}
		}
		if e.isElastic() || outgrowable[e] {
			mayTakeMore[e.class] = e
		}
	}
	return outgrowable
}
