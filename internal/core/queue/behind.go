package queue

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// serveBehind lets the waiters that have no plans use whatever delays no plan, or pre-empt. None of them could
// before the changes, so it looks only at what the changes have opened, and goes by totals before it searches.
func (r *round) serveBehind(waiters []*entry) {
	b := newBackfiller(r)
	for _, e := range waiters {
		isAhead := func(p *planned) bool { return p.waiter.Priority() >= e.Priority() }
		if b.mayStart(e, isAhead) && b.tryStart(e, isAhead) {
			b = newBackfiller(r)
			continue
		}
		if !r.mayPreempt(e) || b.cannotPreempt[e.class].rulesOut(e, r) {
			continue
		}
		plan := r.preemptFor(e, Plan{}, r.isNewOrReplanned(e), isAhead)
		if plan.Preempts {
			r.setPlan(e, plan)
		} else {
			b.cannotPreempt[e.class] = failureOf(e, r)
		}
	}
}

func (r *round) isNewOrReplanned(e *entry) bool {
	return r.effects.everything || (len(r.effects.joined) > 0 && r.effects.joined[e.ID])
}

// backfiller remembers what the waiters without plans have found, for as long as none is granted.
type backfiller struct {
	*round
	// opened has the nodes with more room than before, and most is the most that any of them has now.
	opened nodeSet
	most   ledger.Room
	// rooms has what each node has now, by position, once a waiter has needed all of them.
	rooms []ledger.Room

	horizons                   map[horizonKey]int64
	cannotStart, cannotPreempt map[*class]*failure
}

func newBackfiller(r *round) *backfiller {
	b := &backfiller{
		round: r, opened: r.effects.freed.union(r.effects.ended), horizons: map[horizonKey]int64{},
		cannotStart: map[*class]*failure{}, cannotPreempt: map[*class]*failure{},
	}
	for _, state := range b.opened.statesWith(b.opened, r.ledger) {
		b.most.RaiseTo(new(b.roomOf(state)))
	}
	return b
}

func (b *backfiller) roomOf(state *ledger.NodeState) ledger.Room {
	return state.Timeline().During(ledger.Instant(b.now))
}

// failure is a search in vain for a waiter, which rules out like waiters that are no easier to serve.
type failure struct {
	end, givesUpAt int64
	everywhere     bool
}

func failureOf(e *entry, r *round) *failure {
	return &failure{e.windowAt(r.now).Span().End, e.givesUp, r.looksEverywhere(e)}
}

// rulesOut reports false if the failure is nil.
func (f *failure) rulesOut(e *entry, r *round) bool {
	if f == nil {
		return false
	}
	other := failureOf(e, r)
	return other.end >= f.end && other.givesUpAt <= f.givesUpAt && (f.everywhere || !other.everywhere)
}

// looksEverywhere reports whether a waiter may have room even on nodes that the changes have not touched.
func (r *round) looksEverywhere(e *entry) bool {
	return r.isNewOrReplanned(e) || r.hasQuotaBack(e)
}

// mayStart rules out, without a search, most waiters that cannot start now.
func (b *backfiller) mayStart(e *entry, isAhead func(*planned) bool) bool {
	facts := e.factsIn(b.ledger)
	everywhere := b.looksEverywhere(e)
	if !everywhere && e.startsNowInFleet && !facts.allowsSomePart(&b.most) {
		return false
	}
	if !everywhere && !b.opened.intersects(facts.reach) {
		return false
	}
	end := e.windowAt(b.now).Span().End
	if e.startsNowInFleet && end > b.horizon(horizonKey{e.shape, e.Priority(), everywhere}, facts, isAhead) {
		return false
	}
	failed := b.cannotStart[e.class]
	isRuledOut := failed != nil && end >= failed.end && (failed.everywhere || !everywhere)
	return !isRuledOut && b.quota.fitsNow(e)
}

type horizonKey struct {
	shape      *shape
	priority   int
	everywhere bool
}

// horizon is the latest time until which the totals of any node allow some part from now on, beside the plans.
func (b *backfiller) horizon(key horizonKey, facts *shapeFacts, isAhead func(*planned) bool) int64 {
	horizon, known := b.horizons[key]
	if known {
		return horizon
	}
	kept := backfill{plans: &b.queue.plans, yields: isAhead}
	for _, state := range b.withRoomNow(facts, key.everywhere) {
		timeline := state.TimelineWith(kept.On(state))
		for i := range facts.footprints {
			horizon = max(horizon, timeline.CoversUntil(&facts.footprints[i].Each, b.now.UnixMicro()))
		}
		if horizon == ledger.Never {
			break
		}
	}
	b.horizons[key] = horizon
	return horizon
}

// withRoomNow lists the opened nodes, or any nodes, whose totals allow some part of a shape at this instant.
func (b *backfiller) withRoomNow(facts *shapeFacts, everywhere bool) ledger.Scope {
	var roomy ledger.Scope
	if !everywhere {
		for _, state := range b.opened.statesWith(facts.reach, b.ledger) {
			if facts.allowsSomePart(new(b.roomOf(state))) {
				roomy = append(roomy, state)
			}
		}
		return roomy
	}
	nodes := b.ledger.Nodes()
	if b.rooms == nil {
		b.rooms = make([]ledger.Room, len(nodes))
		for position, state := range nodes {
			b.rooms[position] = b.roomOf(state)
		}
	}
	for position := range nodes {
		if facts.reach.has(position) && facts.allowsSomePart(&b.rooms[position]) {
			roomy = append(roomy, nodes[position])
		}
	}
	return roomy
}

// tryStart grants a waiter if it can start now.
func (b *backfiller) tryStart(e *entry, isAhead func(*planned) bool) bool {
	s := b.searchFor(e, isAhead, solve.NewBudget(waiterSteps))
	among := b.opened
	if b.looksEverywhere(e) {
		among = s.facts.reach
	}
	opening := s.openingNow(among)
	if s.steps.Exhausted() && b.plainlyFitsNow(e, isAhead) {
		// The steps went on choosing among placements. This full search ends in a grant, so it is not repeated.
		s = b.searchFor(e, isAhead, solve.Unlimited())
		opening = s.openingNow(among)
	}
	if opening.Holds == nil || s.fault(opening.Holds) != nil {
		b.cannotStart[e.class] = failureOf(e, b.round)
		return false
	}
	plan := s.assured(&Plan{}, opening)
	plan.Holds = b.grown(s, plan)
	b.grant(e, plan, s.backfill)
	b.queue.note(change{kind: taken, project: e.Project, holds: plan.Holds}) // Lower priorities have not yielded.
	return true
}

// plainlyFitsNow reports whether a short search shows that a waiter could start now, with any placement at all.
func (b *backfiller) plainlyFitsNow(e *entry, isAhead func(*planned) bool) bool {
	s := b.searchFor(e, isAhead, solve.NewBudget(waiterSteps))
	return s.scheduler().FitsAtOnce(s.allNodes())
}
