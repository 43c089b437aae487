package queue

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/preempt"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// mayPreempt is a quick test of whether there is anything that a waiter could pre-empt.
func (r *round) mayPreempt(e *entry) bool {
	if !r.anyPreemptible {
		return false
	}
	return r.lowestPreemptible < e.Priority() || (r.anyAboveQuota && e.Group == "" && !r.quota.borrows(e))
}

// preemptFor pre-empts claims for a waiter if that lets it start sooner than a plan does, and before its wait ends.
// It returns the plan that the waiter then has. Unless the plan is new, the waiter could not do so before the changes.
func (r *round) preemptFor(e *entry, plan Plan, isNew bool, isAhead func(*planned) bool) Plan {
	if !r.mayPreempt(e) || !r.quota.fitsAlone(e) {
		return plan
	}
	borrows := r.quota.borrows(e)
	mayPass := !borrows && !r.wasPromised[e]
	isObstacle := func(p *planned) bool { return isAhead(p) && (!mayPass || !r.couldTakeBack(e, p)) }
	s := r.searchFor(e, isObstacle, solve.NewBudget(solve.SearchSteps))
	lacksQuota := !r.quota.fitsNow(e)
	among := r.effects.offered.union(r.effects.freed).union(r.effects.ended)
	switch {
	case isNew || s.hasQuotaBack:
		among = s.facts.reach
	case !among.intersects(s.facts.reach):
		return plan
	case !s.facts.isLone || lacksQuota:
		among = s.facts.reach
	}

	if r.awaitsOnlyCleaning(e, isAhead) {
		return plan
	}
	query := preempt.Query{
		Ledger: r.ledger, Request: e.requestAt(r.now), Nodes: s.nodesAmong(among), Backfill: s.backfill,
		Before: r.preemptsToStartBefore(e, &plan), Borrows: borrows, LacksQuota: lacksQuota,
		MayBorrow: r.quota.mayBorrow(e),
		Terms:     r.host.Terms, Steps: s.steps,
	}
	result, found := preempt.Find(query)
	if !found {
		result, found = r.findPastStuckPlans(e, query, isObstacle)
	}
	// With no victim, a waiter must not pass those of its own project that wait for quota.
	mayBePromised := !r.wasPromised[e] && !r.isHeldBack[e.Project]
	if !found && mayPass && mayBePromised {
		result, found = r.findPastBorrowers(s, query.Nodes, query.Before, isAhead)
	}
	if !found {
		return plan
	}
	inTurn := r.searchFor(e, isAhead, s.steps)
	if len(result.Victims) > 0 {
		// Hardware may come free elsewhere as soon. The waiter is owed that start, so it gets that hardware.
		if opening := inTurn.scheduler().Earliest(inTurn.allNodes(), result.Opening.Start+1); opening.Holds != nil {
			result = preempt.Result{Opening: opening}
		} else if mayPass && mayBePromised {
			if spared, found := r.findPastBorrowers(s, s.allNodes(), result.Opening.Start+1, isAhead); found {
				result = spared
			}
		}
	} else if inTurn.scheduler().Allows(result.Opening.Holds, result.Opening.Start) {
		return plan // A lease ends anyway, and its hardware goes to whoever is next.
	}
	if len(result.Victims) == 0 && !mayBePromised {
		return plan
	}
	return r.carryOut(e, s.assured(&plan, result.Opening), result.Victims)
}

// awaitsOnlyCleaning reports whether a waiter could start now if the instances that await cleaning were ready.
// It then pre-empts nobody. Otherwise it would take another victim each time that one left its instance uncleaned.
func (r *round) awaitsOnlyCleaning(e *entry, isAhead func(*planned) bool) bool {
	return r.searchFor(e, isAhead, solve.NewBudget(waiterSteps)).openingOnceCleaned().Holds != nil
}

// carryOut gives the victims notice, and makes a plan the waiter's by its right to pre-empt.
func (r *round) carryOut(e *entry, plan Plan, victims []preempt.Victim) Plan {
	if len(victims) == 0 {
		r.wasPromised[e] = true
	} else {
		r.host.Preempt(&e.Waiter, victims)
		r.quota.reread(e.Project)
		plan.FirmSince = r.now
		plan.HasVictims = true
	}
	plan.Preempts = true
	for _, other := range r.queue.entries {
		plan.LastTicket = max(plan.LastTicket, other.Ticket)
	}
	if plan.isDue(r.now) && slices.ContainsFunc(plan.Holds, r.isUncleaned) { // Its victims have had no grace.
		plan = plan.placed(plan.Holds, time.Time{}, false)
	}
	// The waiters that it has passed need another look.
	r.queue.note(change{kind: taken, project: e.Project, holds: plan.Holds})
	return plan
}

func (r *round) isUncleaned(h api.Hold) bool {
	return r.ledger.State(h.Instance).Node.Cleaning() != nil
}

// findPastStuckPlans looks for victims whose hardware is kept for a waiter of no higher priority, which no known
// end makes room for. That waiter would not get the hardware while the victims run, so it must not shield them.
func (r *round) findPastStuckPlans(
	e *entry, query preempt.Query, isObstacle func(*planned) bool,
) (preempt.Result, bool) {
	isStuck := func(p *planned) bool { return !p.Assured && p.waiter.Priority() <= e.Priority() }
	anyStuck := false
	for _, p := range r.queue.plans.byID {
		anyStuck = anyStuck || (isStuck(p) && p.waiter != e && isObstacle(p) && areRivals(r.ledger, p.waiter, e))
	}
	if !anyStuck {
		return preempt.Result{}, false
	}
	query.Backfill = r.searchFor(e, func(p *planned) bool { return isObstacle(p) && !isStuck(p) }, query.Steps).backfill
	result, found := preempt.Find(query)
	return result, found && len(result.Victims) > 0
}

// findPastBorrowers looks on some nodes for an opening before a time that needs no victim, because its hardware is
// only kept for borrowers. The search for victims misses those on nodes where no victim could end in time.
func (r *round) findPastBorrowers(
	s *search, nodes ledger.Scope, before int64, isAhead func(*planned) bool,
) (preempt.Result, bool) {
	for _, p := range r.queue.plans.byID {
		if isAhead(p) && r.couldTakeBack(s.waiter, p) && areRivals(r.ledger, p.waiter, s.waiter) {
			opening := s.earliestUsing(nodes, before)
			return preempt.Result{Opening: opening}, opening.Holds != nil
		}
	}
	return preempt.Result{}, false
}

// startPastBorrowers gives a waiter that already has a plan by its right to pre-empt any hardware that is free now,
// and only kept for borrowers. A later waiter of its project would take that otherwise.
func (r *round) startPastBorrowers(e *entry, plan Plan) Plan {
	if !r.mayPreempt(e) || r.quota.borrows(e) || r.isHeldBack[e.Project] {
		return plan
	}
	isObstacle := func(p *planned) bool { return r.isAhead(p) && !r.couldTakeBack(e, p) }
	s := r.searchFor(e, isObstacle, solve.NewBudget(waiterSteps))
	opened := s.nodesAmong(r.effects.freed.union(r.effects.ended))
	result, found := r.findPastBorrowers(s, opened, r.now.UnixMicro()+1, r.isAhead)
	if !found {
		return plan
	}
	return r.carryOut(e, s.assured(&plan, result.Opening), nil)
}

// couldTakeBack reports whether a plan is for another project to borrow with. A waiter within its own quota may
// pass such a plan, since it could pre-empt the claim as soon as that was granted.
func (r *round) couldTakeBack(e *entry, p *planned) bool {
	project := p.waiter.Project
	if project == e.Project || p.Preempts || !r.quota.borrows(p.waiter) {
		return false
	}
	if !p.Assured {
		return true
	}
	borrows, known := r.borrowsAtStart[p]
	if !known {
		others := r.ledger.Accounts(project, true)[0].ClaimsDuring(ledger.Instant(p.Start), "")
		quota := r.ledger.Quota(project)
		for resource, amount := range ledger.PeakUsage(append(others, p.claim), r.ledger.Held) {
			borrows = borrows || amount > resource.Limit(quota)
		}
		r.borrowsAtStart[p] = borrows
	}
	return borrows
}

// preemptsToStartBefore is the time before which pre-emption must let a waiter start, to be of any use.
func (r *round) preemptsToStartBefore(e *entry, plan *Plan) int64 {
	if e.isBooking() {
		request := e.requestAt(r.now)
		return request.Span().Start + 1
	}
	before := e.givesUp
	if plan.Assured {
		before = min(before, plan.Start.UnixMicro())
	}
	return before
}

// leavesToPreemptor reports whether a waiter must leave alone what claims were pre-empted for, wherever it
// stands in the queue. Only one of higher priority that comes later, and does not borrow, may take that.
// From another project it must not even be able to borrow: a borrower of its project could pre-empt it, be
// pre-empted for the first waiter again, and so on for ever.
//
// If there were no victims, any waiter that is served first may take it, unless it borrows for another project.
func (r *round) leavesToPreemptor(e *entry, p *planned) bool {
	if !p.Preempts {
		return false
	}
	isOtherProject := e.Project != p.waiter.Project
	if !p.HasVictims {
		return (isOtherProject && r.quota.borrows(e)) || !r.isAlwaysBefore(e, p.waiter)
	}
	if isOtherProject && r.quota.mayBorrow(e) {
		return true
	}
	cameLater := e.Ticket > p.LastTicket
	return e.Priority() <= p.waiter.Priority() || !cameLater || r.quota.borrows(e)
}
