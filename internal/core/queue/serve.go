package queue

import (
	"slices"
	"time"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/preempt"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// waiterSteps bounds the searches for one waiter while the queue is served, which is under the database's
// lock. A waiter that needs more is left undecided, and searched for outside the lock.
const waiterSteps = quickSteps

// maxRounds bounds one call to Serve, so that plans which kept displacing each other could not hold the database's
// lock for ever. Random runs with many borrowers and priorities need fewer than 20 rounds. To stop early grants
// nothing wrongly, because each plan is checked again when it is due.
const maxRounds = 200

// Host is the owner of a queue. It carries out what serving decides.
type Host interface {
	Policy
	Ledger() *ledger.Ledger
	// Grant gives a waiter holds that have been verified, and removes it from the queue.
	Grant(w *Waiter, during ledger.Window, holds []api.Hold)
	// Preempt gives claims notice for the sake of a waiter, and tells the queue of those changes.
	Preempt(w *Waiter, victims []preempt.Victim)
}

// Serve brings the plans up to date with the changes that the queue has been told of, and grants every
// waiter whose turn has come. What it does depends on those, the ledger and the time, and on nothing else.
func (q *Queue) Serve(host Host, now time.Time) {
	wasPromised := map[*entry]bool{}
	for rounds := 0; q.Len() > 0 && rounds < maxRounds; rounds++ {
		l := host.Ledger()
		r := &round{queue: q, host: host, ledger: l, now: now, effects: newEffects(l), wasPromised: wasPromised}
		r.effects.addAll(l, q.changes)
		q.changes = nil
		isDue := ledger.Window{End: q.NextStart()}.EndsBy(now)
		if !isDue && !r.effects.mayLetAnyoneStart(l) && !r.effects.touchesAny(&q.plans) {
			break
		}
		r.run()
	}
	q.changes = nil
}

// round is one pass along the queue. What it does for one waiter becomes an effect for those behind. It
// leaves changes in the queue only if waiters that it has passed need another look.
type round struct {
	queue   *Queue
	host    Host
	ledger  *ledger.Ledger
	now     time.Time
	effects effects

	quota quotaCheck
	// unusedQuota is a cache for hasLessLeft.
	unusedQuota map[string]*solve.Allowance
	// isHeldBack has the projects whose quota holds back a waiter that the round has planned for.
	isHeldBack map[string]bool
	// ahead has the waiters with plans that the round has been through, and inFront lists them in order.
	ahead   map[*entry]bool
	inFront []*entry
	// ownsPlans is set once the queue's plans are no longer shared with any copy.
	ownsPlans bool

	// These sum up what could be pre-empted when the round began.
	lowestPreemptible             int
	anyPreemptible, anyAboveQuota bool
	borrowsAtStart                map[*planned]bool
	// wasPromised has the waiters that have got a plan by their right to pre-empt but with no victim, in any round
	// of this call to Serve. Each may do that once, so the rounds come to an end.
	wasPromised map[*entry]bool
}

func (r *round) run() {
	r.quota = newQuotaCheck(r.ledger, r.now)
	r.lowestPreemptible, r.anyPreemptible = r.ledger.LowestPreemptible()
	r.anyAboveQuota = r.anyPreemptible && r.ledger.AnyMayBeAboveQuota()
	r.borrowsAtStart = map[*planned]bool{}
	r.unusedQuota = map[string]*solve.Allowance{}
	r.isHeldBack = map[string]bool{}
	r.ahead = map[*entry]bool{}
	behind := r.serveFront(r.queue.inOrder(r.ledger, r.host, r.now))
	// The waiters at the front have not seen what is dropped here, so that takes another round.
	for _, p := range r.queue.plans.byID {
		if !r.ahead[p.waiter] {
			r.dropPlan(p.waiter)
			r.queue.note(change{kind: planDropped, project: p.waiter.Project, holds: p.Holds})
		}
	}
	if r.effects.mayLetAnyoneStart(r.ledger) {
		r.serveBehind(behind)
	}
}

// serveFront goes through the waiters that get plans, and returns the others that could ever be granted.
//
// A waiter gets a plan if some node that it could use has fewer than 16 planned waiters before it. Of
// a project's waiters for the same nodes that its quota holds back, only the first gets a placement, and that
// takes no other's place.
func (r *round) serveFront(order []*entry) (behind []*entry) {
	behind = make([]*entry, 0, len(order))
	depths := depthCounters{ledger: r.ledger}
	hasHeldBackPlan := map[projectPool]bool{}
	unplannable := map[*class]bool{}
	now := r.now.UnixMicro()
	preempting := r.preemptingWaiters()
	for _, e := range order {
		facts := e.factsIn(r.ledger)
		if !facts.isFeasible || e.givesUp <= now {
			continue
		}
		depth := depths.of(e)
		promise := preempting[e]
		if promise == nil && (depth.isFull(facts.reach) || unplannable[e.class]) {
			behind = append(behind, e)
			continue
		}
		isAdmitted := r.quota.admit(e)
		own := projectPool{e.Project, facts.pool}
		hasVictims := promise != nil && promise.HasVictims
		if !hasVictims && !isAdmitted && (hasHeldBackPlan[own] || !r.quota.fitsAlone(e)) {
			behind = append(behind, e)
			continue
		}

		switch p := r.serveInFront(e, isAdmitted); {
		case p == nil || p.Preempts:
		case len(p.Holds) == 0:
			unplannable[e.class] = true
		case !isAdmitted:
			hasHeldBackPlan[own] = true
		default:
			depth.add(facts.reach)
		}
	}
	return behind
}

type projectPool struct {
	project string
	pool    unique.Handle[string]
}

// depthCounters counts apart the waiters inside each group, and bookings, since those compete for other hardware
// or at other times.
type depthCounters struct {
	ledger *ledger.Ledger
	usual  *depthCounter
	others map[depthKey]*depthCounter
}

type depthKey struct {
	group     string
	isBooking bool
}

func (d *depthCounters) of(e *entry) *depthCounter {
	if d.usual == nil {
		d.usual = newDepthCounter(d.ledger)
		d.others = map[depthKey]*depthCounter{}
	}
	if e.startsNowInFleet {
		return d.usual
	}
	key := depthKey{e.Group, e.isBooking()}
	if d.others[key] == nil {
		d.others[key] = newDepthCounter(d.ledger)
	}
	return d.others[key]
}

func (r *round) preemptingWaiters() map[*entry]*planned {
	preempting := map[*entry]*planned{}
	for _, p := range r.queue.plans.byID {
		if p.Preempts {
			preempting[p.waiter] = p
		}
	}
	return preempting
}

// serveInFront grants a waiter, or gives it the plan that it returns.
func (r *round) serveInFront(e *entry, isAdmitted bool) *planned {
	old := r.queue.plans.byID[e.ID]
	search := r.searchFor(e, r.isAhead, solve.NewBudget(waiterSteps))
	defer func() { r.queue.stepsSpent += search.steps.Used() }()
	var plan Plan
	var isNew bool
	if r.isFair() && (old == nil || (!old.isFirm() && !old.Preempts)) {
		plan, isNew = r.reviseFairly(search, old)
	} else {
		plan, isNew = search.revise(old)
	}
	switch {
	case plan.isDue(r.now):
	case plan.Preempts:
		plan = r.startPastBorrowers(e, plan)
	default:
		plan = r.preemptFor(e, plan, isNew, r.isAhead)
	}
	if plan.isDue(r.now) {
		plan = r.onPreferredModels(e, plan)
		err := search.fault(plan.Holds)
		if err == nil {
			plan.Holds = r.grown(search, plan)
			r.grant(e, plan, search.backfill)
			return nil
		}
		plan = Plan{Fault: err.Error()}
	}

	if !r.isFair() && !plan.Preempts {
		plan.FirmSince = time.Time{}
	}
	plan = r.withBackfilled(e, plan)
	if !isAdmitted {
		r.isHeldBack[e.Project] = true
	}
	plan.HeldBack = r.isHeldBack[e.Project] // A plan that is held back may use the quota that a later one needs.
	r.ahead[e] = true
	r.inFront = append(r.inFront, e)
	return r.setPlan(e, plan)
}

func (r *round) isAhead(p *planned) bool { return r.ahead[p.waiter] }

// withBackfilled adds to a plan the new claims that were let onto its instances, and forgets those that have ended.
func (r *round) withBackfilled(e *entry, plan Plan) Plan {
	ids := slices.DeleteFunc(slices.Clone(plan.Backfilled), func(id string) bool { return r.ledger.Claim(id) == nil })
	wasLent := plan.Assured && !plan.isTooLateFor(e)
	for _, c := range slices.Backward(r.effects.admitted) {
		if wasLent && c.priority <= e.Priority() && plan.sharesAnInstance(c.holds) {
			ids = append(ids, c.id)
		}
	}
	plan.Backfilled = ids
	return plan
}

// grant gives a waiter the holds of a plan that is due. passed has the plans that it has kept clear of.
func (r *round) grant(e *entry, plan Plan, passed *backfill) {
	old := r.queue.plans.byID[e.ID]
	r.dropPlan(e)
	for _, h := range plan.Holds {
		for _, p := range r.queue.plans.byInstance[h.Instance] {
			if passed.applies(p) && p.Assured && !slices.Contains(p.Backfilled, e.ID) {
				amended := p.Plan
				amended.Backfilled = append(slices.Clip(p.Backfilled), e.ID)
				r.setPlan(p.waiter, amended)
			}
		}
	}
	r.host.Grant(&e.Waiter, e.windowAt(r.now), plan.Holds)
	r.quota.reread(e.Project)
	r.effects.vacated.removeHolds(r.ledger, plan.Holds)
	r.queue.noteOffered(r.ledger.Claim(e.ID))

	if old != nil && old.Start.Equal(r.now) && old.keepsTheSame(&plan) {
		return // The other plans have expected just this.
	}
	r.giveUp(old)
	r.effects.take(r.ledger, e.Project, plan.Holds)
}

// setPlan gives a waiter a plan in place of any that it has.
func (r *round) setPlan(e *entry, plan Plan) *planned {
	old := r.queue.plans.byID[e.ID]
	keepsTheSame := old != nil && old.keepsTheSame(&plan)
	if keepsTheSame && old.hasTheSameStatus(&plan) {
		return old
	}
	if !keepsTheSame {
		r.giveUp(old)
		r.effects.take(r.ledger, e.Project, plan.Holds)
	}
	r.dropPlan(e)
	p := newPlanned(e, plan)
	r.ownPlans().add(p)
	return p
}

// giveUp opens the hardware of a plan, which may be nil, to other waiters.
func (r *round) giveUp(p *planned) {
	if p == nil {
		return
	}
	r.effects.free(r.ledger, p.waiter.Project, p.Holds)
	if p.Preempts { // Even the waiters ahead have left that alone.
		r.queue.note(change{kind: planDropped, project: p.waiter.Project, holds: p.Holds})
	}
}

func (r *round) dropPlan(e *entry) {
	if p := r.queue.plans.byID[e.ID]; p != nil {
		r.ownPlans().remove(p)
	}
}

func (r *round) ownPlans() planSet {
	if !r.ownsPlans {
		r.queue.plans = r.queue.plans.clone()
		r.ownsPlans = true
	}
	return r.queue.plans
}
