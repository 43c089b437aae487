package queue

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Plan is the hardware that is kept free for one waiter. It is stored as JSON, because it depends on the
// order of past changes, and every process must go by the same plans.
type Plan struct {
	// Holds is empty if nothing can be kept.
	Holds []api.Hold `json:"holds,omitempty"`
	// Start is the time from which the holds are kept. Zero is from now.
	Start time.Time `json:"start,omitzero"`
	// Assured is set if all that is in the way ends by Start, so that the waiter is granted then.
	Assured bool `json:"assured,omitempty"`
	// HeldBack is set if the project's quota had no room yet for the waiter or for one ahead, so that Start may
	// depend on that.
	HeldBack bool `json:"held_back,omitempty"`
	// FirmSince, unless zero, is when the waiter's turn came. It then goes before others of its priority.
	FirmSince time.Time `json:"firm_since,omitzero"`
	// Preempts is set if the holds are the waiter's by its right to pre-empt. That takes no victims if a lease ends
	// as soon as they would, or if the holds were only kept for a borrower.
	Preempts bool `json:"preempts,omitempty"`
	// HasVictims is set if it did take some. The plan is then firm, and even the waiters ahead and claims of higher
	// priority must leave the holds.
	HasVictims bool `json:"has_victims,omitempty"`
	// LastTicket is the highest ticket that was in the queue then.
	LastTicket int64 `json:"last_ticket,omitempty"`
	// Backfilled has the ids of the claims that were let onto the same instances because they would end in time.
	Backfilled []string `json:"backfilled,omitempty"`
	// Undecided, unless zero, counts the searches that have run out of steps since the last full one.
	Undecided int64 `json:"undecided,omitempty"`
	// Fault says why a placement failed its check, if one did.
	Fault string `json:"fault,omitempty"`
}

// isPromise reports whether no waiter that is now in the queue can take the holds first for its least parts.
func (p *Plan) isPromise(order demand.QueueOrder) bool {
	return p.Assured && (order != demand.Fair || p.isFirm())
}

func (p *Plan) isFirm() bool { return !p.FirmSince.IsZero() }

func (p *Plan) isDue(now time.Time) bool { return p.Assured && !p.Start.After(now) }

func (p *Plan) isTooLateFor(e *entry) bool { return p.Start.UnixMicro() >= e.givesUp }

func (p *Plan) isOn(instance string) bool {
	return slices.ContainsFunc(p.Holds, func(h api.Hold) bool { return h.Instance == instance })
}

func (p *Plan) isOnAny(instances map[string]bool) bool {
	return len(instances) > 0 && slices.ContainsFunc(p.Holds, func(h api.Hold) bool { return instances[h.Instance] })
}

func (p *Plan) sharesAnInstance(holds []api.Hold) bool {
	return slices.ContainsFunc(holds, func(h api.Hold) bool { return p.isOn(h.Instance) })
}

// keepsTheSame reports whether two plans keep the same hardware from the same time.
func (p *Plan) keepsTheSame(other *Plan) bool {
	return p.Assured == other.Assured && p.Start.Equal(other.Start) &&
		slices.EqualFunc(p.Holds, other.Holds, api.Hold.Equal)
}

// hasTheSameStatus compares all that keepsTheSame does not.
func (p *Plan) hasTheSameStatus(other *Plan) bool {
	return p.FirmSince.Equal(other.FirmSince) && p.Preempts == other.Preempts && p.HasVictims == other.HasVictims &&
		slices.Equal(p.Backfilled, other.Backfilled) && p.HeldBack == other.HeldBack &&
		p.Undecided == other.Undecided && p.Fault == other.Fault
}

// placed is the plan with another placement. The waiter keeps its turn, unless that came only from
// pre-empting claims for a start that it now gives up.
func (p *Plan) placed(holds []api.Hold, start time.Time, assured bool) Plan {
	moved := *p
	moved.Holds, moved.Start, moved.Assured = holds, start, assured
	moved.Fault = ""
	startsLater := !assured || start.After(p.Start)
	if p.HasVictims && startsLater {
		moved.FirmSince = time.Time{}
	}
	moved.Preempts = p.Preempts && !startsLater && p.sharesAnInstance(holds)
	moved.HasVictims = p.HasVictims && moved.Preempts
	return moved
}

// spanFor is the time for which a plan keeps its holds. Unless the start is assured, that lasts until
// the waiter must have ended, even if it starts as late as its wait allows.
func (p *Plan) spanFor(w *Waiter) ledger.Span {
	if p.Assured || w.isBooking() {
		return w.windowAt(p.Start).Span()
	}
	span := ledger.Span{End: w.windowAt(w.GivesUpAt).Span().End}
	if !p.Start.IsZero() {
		span.Start = p.Start.UnixMicro()
		span.End = max(span.End, w.windowAt(p.Start).Span().End)
	}
	return span
}

// planned is a waiter with its plan. It never changes once it is made.
type planned struct {
	Plan
	waiter *entry
	// claim has the plan's holds as the scheduler counts them. endless is the same, but has no end unless the
	// start is assured. That is for the waiters behind, which cannot know when they could follow.
	claim, endless *ledger.Claim
	// early is the claim from now on, if its waiter has pre-empted. Nobody is lent that hardware in the meantime.
	early *ledger.Claim
	// isTooLate is set if the waiter gives up before its start. Such a plan keeps nothing from anyone, and only
	// records the start to beat if hardware comes free early.
	isTooLate bool
}

func newPlanned(e *entry, plan Plan) *planned {
	claim := ledger.Claim{
		ID: e.ID, Kind: e.Kind, Name: e.Name, Project: e.Project, Owner: e.Owner, Group: e.Group,
		Holds: plan.Holds, Preemptible: e.Demand.Lease.Preemptible,
	}
	span := plan.spanFor(&e.Waiter)
	p := &planned{Plan: plan, waiter: e, claim: claim.AsBackfill(span)}
	p.endless = p.claim
	p.isTooLate = plan.isTooLateFor(e)
	if !plan.Assured && !e.isBooking() {
		p.endless = claim.AsBackfill(ledger.Span{Start: span.Start, End: ledger.Never})
	}
	if plan.HasVictims {
		p.early = claim.AsBackfill(ledger.Span{End: span.End})
	}
	return p
}

// planSet finds plans by their waiter, instance and project. Its lists are replaced and never changed, so
// after clone its methods leave the original alone.
type planSet struct {
	byID                  map[string]*planned
	byInstance, byProject map[string][]*planned
}

func (s planSet) clone() planSet {
	if s.byID == nil {
		return planSet{map[string]*planned{}, map[string][]*planned{}, map[string][]*planned{}}
	}
	return planSet{maps.Clone(s.byID), maps.Clone(s.byInstance), maps.Clone(s.byProject)}
}

// add enters a plan for a waiter that has none. The lists are in the order of ids, whatever the order of entry.
func (s planSet) add(p *planned) {
	s.byID[p.waiter.ID] = p
	insert := func(lists map[string][]*planned, key string) {
		at, found := slices.BinarySearchFunc(lists[key], p, compareIDs)
		if !found {
			lists[key] = slices.Insert(slices.Clip(lists[key]), at, p)
		}
	}
	for i := range p.Holds {
		insert(s.byInstance, p.Holds[i].Instance)
	}
	if len(p.Holds) > 0 {
		insert(s.byProject, p.waiter.Project)
	}
}

func compareIDs(a, b *planned) int { return strings.Compare(a.waiter.ID, b.waiter.ID) }

func (s planSet) remove(p *planned) {
	delete(s.byID, p.waiter.ID)
	erase := func(lists map[string][]*planned, key string) {
		lists[key] = slices.DeleteFunc(slices.Clone(lists[key]), func(other *planned) bool { return other == p })
		if len(lists[key]) == 0 {
			delete(lists, key)
		}
	}
	for i := range p.Holds {
		erase(s.byInstance, p.Holds[i].Instance)
	}
	erase(s.byProject, p.waiter.Project)
}

// backfill is the plans that one request must leave alone. It implements [scheduler.Backfill].
type backfill struct {
	plans  *planSet
	group  string
	yields func(*planned) bool
	// outlasts is nil if the request goes by the present ends of claims that are kept alive.
	outlasts func(*ledger.Claim) bool
	// followsPlans is set if the request would start once other waiters have ended.
	followsPlans bool
	// isNew is set if the request is for hardware that its claim does not have, or have planned, already.
	isNew bool
}

func (b *backfill) claimOf(p *planned) *ledger.Claim {
	if b.followsPlans {
		return p.endless
	}
	return p.claim
}

func (b *backfill) applies(p *planned) bool {
	return !p.isTooLate && p.waiter.Group == b.group && b.yields(p)
}

func (b *backfill) On(s *ledger.NodeState) []ledger.Entry {
	var entries []ledger.Entry
	for _, p := range b.plans.byInstance[s.Node.Name] {
		if !b.applies(p) {
			continue
		}
		claim := b.claimOf(p)
		if b.isNew && p.early != nil {
			claim = p.early
		}
		for i := range p.claim.Holds {
			if h := &p.claim.Holds[i]; h.Instance == s.Node.Name && h.Bundle == s.BundleIndex() {
				entries = append(entries, ledger.Entry{Claim: claim, Hold: h})
			}
		}
	}
	return entries
}

func (b *backfill) Of(project string) []*ledger.Claim {
	var claims []*ledger.Claim
	for _, p := range b.plans.byProject[project] {
		if b.applies(p) {
			claims = append(claims, b.claimOf(p))
		}
	}
	return claims
}

func (b *backfill) Outlasts(c *ledger.Claim) bool { return b.outlasts != nil && b.outlasts(c) }

// Plans yields each plan with the id of its waiter, in no order. Callers must not modify them.
// A plan has the same address for as long as it stays the same.
func (q Queue) Plans() iter.Seq2[string, *Plan] {
	return func(yield func(string, *Plan) bool) {
		for id, p := range q.plans.byID {
			if !yield(id, &p.Plan) {
				return
			}
		}
	}
}

// Plan is the plan of the waiter with an id, or nil. Callers must not modify it.
func (q Queue) Plan(id string) *Plan {
	if p := q.plans.byID[id]; p != nil {
		return &p.Plan
	}
	return nil
}

// Restore replaces all plans by those that were stored, by the id of their waiter. They reflect every change so far.
func (q *Queue) Restore(plans map[string]Plan) {
	q.changes = nil
	q.plans = planSet{}.clone()
	for _, e := range q.entries {
		if plan, has := plans[e.ID]; has {
			q.plans.add(newPlanned(e, plan))
		}
	}
}

// KeepPlansOf is Restore with the plans of an earlier copy of the queue.
func (q *Queue) KeepPlansOf(earlier Queue) {
	for id, p := range earlier.plans.byID {
		if q.plans.byID[id] != p { // Its waiter has been entered again, and the plan must refer to the new entry.
			plans := map[string]Plan{}
			for id, plan := range earlier.Plans() {
				plans[id] = *plan
			}
			q.Restore(plans)
			return
		}
	}
	q.changes = nil
}

// NextStart is the earliest assured start of any waiter, or zero if there is none.
func (q Queue) NextStart() time.Time {
	var next time.Time
	for _, p := range q.plans.byID {
		if p.Assured && (next.IsZero() || p.Start.Before(next)) {
			next = p.Start
		}
	}
	return next
}
