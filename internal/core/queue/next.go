package queue

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// Turn is the result of looking for a waiter to grant.
type Turn struct {
	// Grant is nil if no waiter was found to fit.
	Grant *Grant
	// Undecided lists, in order, the waiters whose search ran out of steps or was never begun. It
	// has only those ahead of the granted one. Of like waiters it has the first, and any later one
	// that would end sooner, since that one may fit where the first does not.
	Undecided []Waiter
}

// Grant is a waiter that can be granted now, with the request that its holds answer.
type Grant struct {
	Waiter  Waiter
	Request ledger.Request
	Holds   []api.Hold
}

// Next finds the first waiter that can be granted now without delaying one ahead of it.
// Waiters whose wait is over are passed by.
func (v *View) Next(e Effort) Turn {
	if e == Quick {
		return v.next(newQuickPool())
	}
	return v.next(&fullPool{})
}

// Try gives the waiter with an id a full search, whatever those ahead of it have cost.
func (v *View) Try(id string) Turn {
	position := v.queue.indexOf(id)
	if position < 0 || v.queue.entries[position].waiter.hasGivenUp(v.now) {
		return Turn{}
	}
	attempt := v.attempt(position, Full.budgets())
	switch attempt.Outcome {
	case solve.Fits:
		return Turn{Grant: v.grant(position, attempt)}
	case solve.Undecided:
		return Turn{Undecided: []Waiter{v.queue.entries[position].waiter}}
	default:
		return Turn{}
	}
}

func (v *View) next(pool stepPool) Turn {
	var turn Turn
	positions := v.worthTrying()
	for i, position := range positions {
		search := func(b budgets) scheduler.Attempt { return v.attempt(position, b) }
		attempt := pool.run(search, len(positions)-i-1)
		switch attempt.Outcome {
		case solve.Fits:
			turn.Grant = v.grant(position, attempt)
			return turn
		case solve.Undecided:
			turn.Undecided = append(turn.Undecided, v.queue.entries[position].waiter)
		}
	}
	return turn
}

// worthTrying lists the positions of the waiters to try. It leaves out a waiter if a like one
// ahead of it would end no later, because whatever refuses that one refuses this one too.
func (v *View) worthTrying() []int {
	var positions []int
	earliestEnd := map[*class]int64{}
	for position, e := range v.queue.entries {
		if e.waiter.hasGivenUp(v.now) {
			continue
		}
		r := ledger.Request{Now: v.now, During: e.waiter.windowAt(v.now)}
		end := r.Span().End
		if earliest, seen := earliestEnd[e.class]; !seen || end < earliest {
			earliestEnd[e.class] = end
			positions = append(positions, position)
		}
	}
	return positions
}

func (v *View) attempt(position int, b budgets) scheduler.Attempt {
	w := &v.queue.entries[position].waiter
	s := scheduler.New(v.ledger, w.requestAt(v.now), b.search)
	return placeBehind(s, plannedBackfill{v, position, w.Group, b.planning})
}

func (v *View) grant(position int, attempt scheduler.Attempt) *Grant {
	w := v.queue.entries[position].waiter
	return &Grant{Waiter: w, Request: w.requestAt(v.now), Holds: attempt.Holds}
}

// stepPool shares out the steps of one call to Next, so that a hard waiter leaves some for those behind it.
type stepPool interface {
	// run calls search with the budgets for one waiter, which has so many still to be tried behind it.
	run(search func(budgets) scheduler.Attempt, behind int) scheduler.Attempt
}

// quickPool lets each waiter search with half of the steps that are left. Planning has a
// bound of its own within the pool, because a waiter that is too hard to plan would
// otherwise use up the share of every waiter behind it.
type quickPool struct {
	left, planningLeft int64
}

func newQuickPool() *quickPool { return &quickPool{left: quickSteps, planningLeft: quickSteps / 4} }

// minQuickShare is the least that is worth starting a search with. A lone part on a few nodes takes about this.
const minQuickShare = 1000

func (p *quickPool) run(search func(budgets) scheduler.Attempt, behind int) scheduler.Attempt {
	planning := min(p.planningLeft, p.left/4)
	share := p.left / 2
	if behind == 0 {
		share = p.left - planning
	}
	if share < minQuickShare {
		return scheduler.Attempt{Outcome: solve.Undecided}
	}
	b := budgets{solve.NewBudget(share), solve.NewBudget(planning)}
	attempt := search(b)
	p.left -= b.search.Used() + b.planning.Used()
	p.planningLeft = max(p.planningLeft-b.planning.Used(), 0)
	if b.search.Exhausted() || b.planning.Exhausted() {
		return scheduler.Attempt{Outcome: solve.Undecided}
	}
	return attempt
}

// fullPool lets the waiters share the steps of one full search. When those are gone, each
// still gets a quick search, which halves with each undecided waiter down to a sixteenth.
type fullPool struct {
	used      int64
	undecided int
}

func (p *fullPool) run(search func(budgets) scheduler.Attempt, _ int) scheduler.Attempt {
	const maxHalvings = 4
	guaranteed := int64(quickSteps) >> min(p.undecided, maxHalvings)
	b := budgets{solve.NewBudget(max(guaranteed, solve.SearchSteps-p.used)), solve.Unlimited()}
	attempt := search(b)
	p.used += b.search.Used()
	if attempt.Outcome == solve.Undecided {
		p.undecided++
	}
	return attempt
}
