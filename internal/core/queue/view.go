package queue

import (
	"slices"
	"sync"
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
	// Quick bounds all the work of a call to a few milliseconds, so it may run under a lock.
	// If it finishes, its answer is the same as that of Full.
	Quick Effort = iota
	// Full lets each phase of a decision use its own budget, which can add up to a few tenths of a second.
	Full
)

func (e Effort) budget() *solve.Budget {
	if e == Quick {
		return solve.NewBudget(quickSteps)
	}
	return solve.Unlimited()
}

// View is a queue that has been served, and its ledger, at one time. It is safe for concurrent
// use, and remembers the order and the reasons that it has worked out.
type View struct {
	queue  Queue
	ledger *ledger.Ledger
	policy Policy
	now    time.Time

	orderOnce sync.Once
	order     orderedWaiters

	// places has the index of each waiter in the order, by id.
	placesOnce sync.Once
	places     map[string]int

	// outgrowable has the waiters whose plans an elastic waiter ahead may grow into.
	outgrowableOnce sync.Once
	outgrowable     map[*entry]bool

	reasonsMu sync.Mutex
	reasons   map[reasonKey]*explain.Refusal
}

// At views the queue on a ledger, which must not change while the view is in use.
func (q Queue) At(l *ledger.Ledger, policy Policy, now time.Time) *View {
	return &View{queue: q, ledger: l, policy: policy, now: now}
}

// Decision is the answer to a request. It has holds, or a refusal, or is unfinished.
type Decision struct {
	// Holds are in the order of the parts, and those of one TPU slice in the order of their hosts' names.
	Holds []api.Hold
	// Refusal has the code infeasible, busy, search_limit or over_quota. For an edit of a group
	// that would disturb the reservations inside it, the code is in_use.
	Refusal *api.Error
	// Unfinished is set if a Quick call ran out of steps.
	Unfinished bool
}

// Place finds room for every part of a request, or says why there is none. The request must not delay
// waiters of a higher priority, nor those of its own whose tickets are lower. Ticket 0 is behind them all.
// An elastic request gets as many parts as fit, and is refused only if its least do not.
func (v *View) Place(r ledger.Request, ticket int64, e Effort) Decision {
	steps := e.budget()
	s := scheduler.New(v.ledger, r, steps)
	waiters := v.backfillFor(&r, ticket)
	attempt := placeBehind(s, waiters)
	if attempt.Outcome == solve.Fits && len(r.Demand.Elastic) > 0 {
		attempt.Holds = s.Around(waiters).Grow(attempt.Holds)
	}
	if steps.Exhausted() {
		return Decision{Unfinished: true}
	}
	if attempt.Outcome == solve.Fits {
		return Decision{Holds: attempt.Holds}
	}
	refusal := s.Diagnose(attempt)
	// A claim that is about to join other waiters is told its start there.
	joinsOthers := r.Demand.Lease.Wait > 0 && v.queue.Len() > 0
	if refusal.Temporary && r.Replaces == "" && !joinsOthers {
		if start, found := s.Around(waiters).FitsFrom(); found {
			refusal = refusal.FitsFrom(start)
		}
	}
	if steps.Exhausted() {
		return Decision{Unfinished: true}
	}
	return Decision{Refusal: refusal.Err()}
}

// PlaceRepair is Place for a repair that nobody has asked for, so it gives no reason if it fails.
func (v *View) PlaceRepair(r ledger.Request) []api.Hold {
	s := scheduler.New(v.ledger, r, solve.NewBudget(solve.SearchSteps))
	return placeBehind(s, v.backfillFor(&r, 0)).Holds
}

// backfillFor is the plans that a request must leave alone, or nil if nobody has one.
func (v *View) backfillFor(r *ledger.Request, ticket int64) scheduler.Backfill {
	if len(v.queue.plans.byID) == 0 {
		return nil
	}
	priority := r.Demand.Lease.Priority
	// A claim that is repaired has had its turn, so it is ahead of the waiters of its priority.
	isRepair := r.IsOnlyRepair(v.ledger)
	yields := func(p *planned) bool {
		if r.KeepAlive {
			return slices.Contains(p.Backfilled, r.Replaces)
		}
		isEarlier := !isRepair && p.waiter.Priority() == priority && (ticket == 0 || p.waiter.Ticket < ticket)
		return p.waiter.Priority() > priority || isEarlier || p.HasVictims
	}
	return &backfill{plans: &v.queue.plans, group: r.Group, yields: yields, isNew: r.Replaces == ""}
}

// placeBehind places a request so that it delays no waiter.
func placeBehind(s *scheduler.Scheduler, waiters scheduler.Backfill) scheduler.Attempt {
	attempt := s.Place()
	if attempt.Outcome != solve.Fits || waiters == nil {
		return attempt
	}
	return s.AvoidDelays(attempt, waiters)
}
