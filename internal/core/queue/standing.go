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
	// AssuredStart, unless zero, is when the waiter is granted at the latest, unless it gives up or is displaced.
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
	own := v.rivalAt(place)
	ahead := 0
	for i := range place {
		if other := v.rivalAt(i); other.goesBefore(&own) {
			ahead++
		}
	}
	return v.standingAt(place, ahead), true
}

// Standings tells where each waiter stands, in the order in which they are considered.
func (v *View) Standings() []Standing {
	type tally struct {
		rival   rival
		waiters int
	}
	tallies := map[rivalKey]*tally{}
	standings := make([]Standing, v.queue.Len())
	for place := range standings {
		own := v.rivalAt(place)
		ahead := 0
		for _, other := range tallies {
			if other.rival.goesBefore(&own) {
				ahead += other.waiters
			}
		}
		standings[place] = v.standingAt(place, ahead)
		if tallies[own.key] == nil {
			tallies[own.key] = &tally{rival: own}
		}
		tallies[own.key].waiters++
	}
	return standings
}

func (v *View) standingAt(place, rivalsAhead int) Standing {
	e := v.inOrder()[place]
	return Standing{Waiter: &e.Waiter, Position: rivalsAhead + 1, AssuredStart: v.PromisedStart(e.ID), place: place}
}

// rival is what decides whether one waiter counts in the position of another.
type rival struct {
	key   rivalKey
	reach nodeSet
}

type rivalKey struct {
	pool  unique.Handle[string]
	group string
	// heldBackIn is the project of a waiter that is not admitted, and otherwise empty.
	heldBackIn string
}

func (v *View) rivalAt(place int) rival {
	order := v.ordered()
	e := order.entries[place]
	facts := e.factsIn(v.ledger)
	key := rivalKey{pool: facts.pool, group: e.Group}
	if !facts.isFeasible {
		key.pool = e.class.key.hardware // It waits only behind those that ask for the same.
	}
	if !order.isAdmitted[place] {
		key.heldBackIn = e.Project
	}
	return rival{key, facts.reach}
}

// goesBefore reports whether a waiter counts in the position of one that is later in the order.
func (r *rival) goesBefore(later *rival) bool {
	isServedFirst := r.key.heldBackIn == "" || r.key.heldBackIn == later.key.heldBackIn
	return isServedFirst && r.key.group == later.key.group &&
		(r.key.pool == later.key.pool || r.reach.intersects(later.reach))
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
	if found := v.diagnosisOf(v.inOrder()[s.place], viewer); found != nil {
		return found
	}
	return &Reason{explain.BehindWaiters(s.Position - 1)}
}

// Diagnosis is the reason of the waiter with an id if that takes a search, and otherwise nil.
func (v *View) Diagnosis(id string, viewer ledger.Viewer) *Reason {
	v.placesOnce.Do(func() {
		v.places = make(map[string]int, v.queue.Len())
		for place, e := range v.inOrder() {
			v.places[e.ID] = place
		}
	})
	place, waits := v.places[id]
	if !waits || v.PlainReason(Standing{place: place}) != nil {
		return nil
	}
	return v.diagnosisOf(v.inOrder()[place], viewer)
}

func (v *View) diagnosisOf(e *entry, viewer ledger.Viewer) *Reason {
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
		return nil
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
		attempt = s.AvoidDelays(attempt, &backfill{plans: &v.queue.plans, group: e.Group, yields: yields, isNew: true})
	}
	if attempt.Outcome == solve.Fits {
		return nil
	}
	return new(s.Diagnose(attempt))
}
