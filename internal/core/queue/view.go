package queue

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// quickSteps bounds all the work of a Quick call. It was chosen by hand, to take a few
// milliseconds and still decide nearly every claim on a fleet of 10,000 nodes.
const quickSteps = 1_000_000

// Effort is how much work a call may do.
type Effort uint8

const (
	// Quick bounds all the work of a call, the planning of backfill holds included, to a few
	// milliseconds. It never waits for another call, so it may run under a lock. If it finishes,
	// its answer is the same as that of Full.
	Quick Effort = iota
	// Full lets each phase of a decision use its own budget, which can add up to a few tenths of a second.
	Full
)

// budgets is what one request may spend on its own searches, and on planning the backfill
// holds of the waiters ahead of it. The two may be the same budget.
type budgets struct {
	search, planning *solve.Budget
}

func (e Effort) budgets() budgets {
	if e == Quick {
		shared := solve.NewBudget(quickSteps)
		return budgets{shared, shared}
	}
	return budgets{solve.Unlimited(), solve.Unlimited()}
}

// View is a queue and a ledger at one time. It is safe for concurrent use, and remembers
// the backfill holds and the reasons that it has worked out.
type View struct {
	queue  Queue
	ledger *ledger.Ledger
	now    time.Time

	// plan is the longest plan that any call has made. Calls extend it without a lock, so that
	// a Quick one never waits. Two may then do the same work, with the same result.
	plan atomic.Pointer[plan]

	reasonsMu sync.Mutex
	reasons   map[reasonKey]*api.Error
}

// At views the queue on a ledger, which must not change while the view is in use.
func (q Queue) At(l *ledger.Ledger, now time.Time) *View { return &View{queue: q, ledger: l, now: now} }

// Decision is the answer to a request. It has holds, or a refusal, or is unfinished.
type Decision struct {
	// Holds are in the order of the parts, and those of one TPU slice in the order of their hosts' names.
	Holds []api.Hold
	// Refusal has the code infeasible, busy, search_limit or over_quota. For an edit of a group
	// that would disturb the reservations inside it, the code is in_use.
	Refusal *api.Error
	// Unfinished is set if a Quick call ran out of steps.
	Unfinished bool
	// Backfill is set by a Full call to Place, for use with PlaceAround.
	Backfill Backfill
}

// Place finds room for every part of a request, or says why there is none. The request
// must not delay the waiters whose tickets are lower than its own. Ticket 0 is behind them all.
func (v *View) Place(r ledger.Request, ticket int64, e Effort) Decision {
	b := e.budgets()
	ahead := v.queue.countAhead(ticket)
	decision := v.decide(r, b.search, plannedBackfill{v, ahead, r.Group, b.planning})
	if e == Full && ahead > 0 {
		// On a newer ledger the request may land elsewhere, so this covers every node that it could use.
		usable, _ := usableNodes(v.ledger, r.Demand, b.planning)
		if r.Replaces != "" || v.anyCouldUse(ahead, r.Group, usable, b.planning) {
			decision.Backfill = v.backfillOf(ahead, r.Group, b.planning)
		}
	}
	return decision
}

// PlaceAround is Place with the backfill holds of an earlier Full decision of the same
// request, which may have been made on an older ledger and queue. It plans none itself. It
// ignores the holds of waiters that have left the queue, and holds on hardware that is gone.
func (v *View) PlaceAround(r ledger.Request, backfill Backfill, e Effort) Decision {
	current := v.stillWaiting(backfill)
	decision := v.decide(r, e.budgets().search, givenBackfill{current.byLocation()})
	if !decision.Unfinished {
		decision.Backfill = current
	}
	return decision
}

// decide is the whole of a decision: place, keep clear of waiters, and explain a failure.
func (v *View) decide(r ledger.Request, steps *solve.Budget, waiters backfillSource) Decision {
	s := scheduler.New(v.ledger, r, steps)
	attempt := placeBehind(s, waiters)
	if steps.Exhausted() {
		return Decision{Unfinished: true}
	}
	if attempt.Outcome == solve.Fits {
		return Decision{Holds: attempt.Holds}
	}
	refusal := s.Diagnose(attempt)
	// A claim that is about to join other waiters is told its start there.
	joinsOthers := r.Demand.Lease.Wait > 0 && v.queue.Len() > 0
	if r.Replaces == "" && !joinsOthers {
		refusal = withStart(refusal, s, waiters)
	}
	if steps.Exhausted() {
		return Decision{Unfinished: true}
	}
	return Decision{Refusal: refusal.Err()}
}

// placeBehind places a request so that it delays no waiter. If the budget for planning
// runs out, the attempt means nothing.
func placeBehind(s *scheduler.Scheduler, waiters backfillSource) scheduler.Attempt {
	attempt := s.Place()
	if attempt.Outcome != solve.Fits || !waiters.mayConflict(attempt.Holds) {
		return attempt
	}
	return s.AvoidDelays(attempt, waiters.holds())
}

// withStart adds to a temporary refusal the time from which the request fits, if there is one.
func withStart(refusal explain.Refusal, s *scheduler.Scheduler, waiters backfillSource) explain.Refusal {
	if !refusal.Temporary {
		return refusal
	}
	if start, found := s.FitsFrom(waiters.holds()); found {
		return refusal.FitsFrom(start)
	}
	return refusal
}
