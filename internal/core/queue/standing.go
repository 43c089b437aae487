package queue

import (
	"slices"
	"time"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// Standing is where a waiter stands in the queue. [View.Reason] says why it waits.
type Standing struct {
	Waiter *Waiter
	// Position counts from 1, among the waiters that could use any of the same instances.
	// It leaves out those that could never be granted, and those of other projects that their quotas hold back.
	Position int
	// AssuredStart, unless zero, is when the hardware that is kept for the waiter comes free.
	AssuredStart time.Time

	// place is the waiter's index in the order.
	place int
}

// orderedWaiters is the waiters in the order in which they are considered.
type orderedWaiters struct {
	entries []*entry
	// isAdmitted is set, by index, for those that their quotas do not hold back, and fitsQuota
	// for those that would fit in their quotas but for the waiters ahead.
	isAdmitted, fitsQuota []bool
}

func (v *View) inOrder() []*entry { return v.ordered().entries }

func (v *View) ordered() *orderedWaiters {
	v.orderOnce.Do(func() {
		entries := v.queue.inOrder(v.ledger, v.policy, v.now)
		v.order = orderedWaiters{entries, make([]bool, len(entries)), make([]bool, len(entries))}
		quota := newQuotaCheck(v.ledger, v.now)
		for i, e := range entries {
			v.order.isAdmitted[i] = e.factsIn(v.ledger).isFeasible && quota.admit(e)
			v.order.fitsQuota[i] = v.order.isAdmitted[i] || quota.fitsNow(e)
		}
	})
	return &v.order
}

// isAheadOf tells whether a plan is that of a waiter ahead of a given one.
func (v *View) isAheadOf(e *entry) func(*planned) bool {
	order := v.inOrder()
	ahead := map[*entry]bool{}
	for _, other := range order[:slices.Index(order, e)] {
		if v.queue.plans.byID[other.ID] != nil {
			ahead[other] = true
		}
	}
	return func(p *planned) bool { return ahead[p.waiter] }
}

// Standing tells where one waiter stands, and reports whether it is in the queue.
func (v *View) Standing(id string) (Standing, bool) {
	place := slices.IndexFunc(v.inOrder(), func(e *entry) bool { return e.ID == id })
	if place < 0 {
		return Standing{}, false
	}
	ahead := rivalCounts{view: v}
	for i := range place {
		ahead.add(i)
	}
	return ahead.standingOf(place), true
}

// Standings tells where each waiter stands, in the order in which they are considered.
func (v *View) Standings() []Standing {
	standings := make([]Standing, v.queue.Len())
	ahead := rivalCounts{view: v}
	for place := range standings {
		standings[place] = ahead.standingOf(place)
		ahead.add(place)
	}
	return standings
}

// rivalCounts counts waiters by the nodes that they could use.
type rivalCounts struct {
	view   *View
	counts map[rivalKey]*rivalCount
}

type rivalKey struct {
	pool  unique.Handle[string]
	group string
	// heldBackIn is the project of waiters that are not admitted, and otherwise empty.
	heldBackIn string
}

type rivalCount struct {
	reach   nodeSet
	waiters int
}

func (c *rivalCounts) keyOf(place int) (rivalKey, nodeSet) {
	order := c.view.ordered()
	e := order.entries[place]
	facts := e.factsIn(c.view.ledger)
	key := rivalKey{pool: facts.pool, group: e.Group}
	if !facts.isFeasible {
		key.pool = e.class.key.hardware // It waits only behind those that ask for the same.
	}
	if !order.isAdmitted[place] {
		key.heldBackIn = e.Project
	}
	return key, facts.reach
}

func (c *rivalCounts) add(place int) {
	key, reach := c.keyOf(place)
	if c.counts == nil {
		c.counts = map[rivalKey]*rivalCount{}
	}
	count := c.counts[key]
	if count == nil {
		count = &rivalCount{reach: reach}
		c.counts[key] = count
	}
	count.waiters++
}

func (c *rivalCounts) standingOf(place int) Standing {
	e := c.view.inOrder()[place]
	standing := Standing{Waiter: &e.Waiter, Position: 1, place: place}
	if p := c.view.queue.plans.byID[e.ID]; p != nil && p.Assured {
		standing.AssuredStart = p.Start
	}
	own, reach := c.keyOf(place)
	for key, count := range c.counts {
		goesFirst := key.group == own.group && (key.heldBackIn == "" || key.heldBackIn == own.heldBackIn)
		if goesFirst && (key.pool == own.pool || count.reach.intersects(reach)) {
			standing.Position += count.waiters
		}
	}
	return standing
}

// reasonKey is equal for waiters that are given the same reason.
type reasonKey struct {
	class  *class
	ttl    time.Duration
	viewer ledger.Viewer
	// planned is nil for the waiters that have no plans.
	planned *planned
}

// Reason is why a waiter is not granted now.
type Reason struct {
	refusal explain.Refusal
}

// At words the reason. The time from which the waiter fits, unless zero, is added if the reason can pass by itself.
func (r *Reason) At(fitsFrom time.Time) *api.Error {
	refusal := r.refusal
	if refusal.Temporary && !fitsFrom.IsZero() {
		refusal = refusal.FitsFrom(fitsFrom.Add(time.Second - 1).Truncate(time.Second))
	}
	return refusal.ForWaiter().Err()
}

// PlainReason is the reason of a waiter if that takes no search, and otherwise nil. For most
// waiters of a long queue, it is that others are ahead.
func (v *View) PlainReason(s Standing) *Reason {
	order := v.ordered()
	e := order.entries[s.place]
	p := v.queue.plans.byID[e.ID]
	switch {
	case p != nil && p.Fault != "":
		return &Reason{explain.Fault(p.Fault)}
	case p == nil && order.isAdmitted[s.place] && e.Group == "":
		return &Reason{explain.BehindWaiters(s.Position - 1)}
	case p == nil && order.fitsQuota[s.place] && e.factsIn(v.ledger).isFeasible && e.Group == "":
		return &Reason{explain.BehindOwnWaiters(e.Project)}
	default:
		return nil
	}
}

// Reason is the reason of any waiter. For those at the front, and for each class of those that are
// infeasible or over quota, it costs as much as a refusal, once for each view.
func (v *View) Reason(s Standing, viewer ledger.Viewer) *Reason {
	if plain := v.PlainReason(s); plain != nil {
		return plain
	}
	e := v.inOrder()[s.place]
	key := reasonKey{e.class, e.Demand.Lease.TTL, viewer, v.queue.plans.byID[e.ID]}
	v.reasonsMu.Lock()
	defer v.reasonsMu.Unlock()
	refusal, known := v.reasons[key]
	if !known {
		refusal = v.diagnose(e, viewer)
		if v.reasons == nil {
			v.reasons = map[reasonKey]*explain.Refusal{}
		}
		v.reasons[key] = refusal
	}
	if refusal == nil {
		return &Reason{explain.BehindWaiters(s.Position - 1)}
	}
	return &Reason{*refusal}
}

// diagnose is the refusal that a waiter would get as a new claim in its place, or nil if it would get none.
func (v *View) diagnose(e *entry, viewer ledger.Viewer) *explain.Refusal {
	r := e.requestAt(v.now)
	r.Viewer = viewer
	s := scheduler.New(v.ledger, r, solve.Unlimited())
	attempt := s.Place()
	if attempt.Outcome == solve.Fits {
		isAhead := v.isAheadOf(e)
		yields := func(p *planned) bool { return p.waiter != e && (isAhead(p) || p.Preempts) }
		attempt = s.AvoidDelays(attempt, &backfill{plans: &v.queue.plans, group: e.Group, yields: yields})
	}
	if attempt.Outcome == solve.Fits {
		return nil
	}
	return new(s.Diagnose(attempt))
}
