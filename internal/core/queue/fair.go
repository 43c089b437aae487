package queue

import (
	"slices"
	"time"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func (r *round) isFair() bool { return r.host.QueueOrder() == demand.Fair }

// reviseFairly is [search.revise] under the fair order, for a waiter whose turn has not come.
//
// That order changes with every grant, and plans that followed it would all be made again each time. So a waiter
// plans around all the other projects' waiters of its priority, and the order decides only who gets hardware that is
// free now. Within a project the order stays the same, so there the plans follow it.
func (r *round) reviseFairly(ahead *search, old *planned) (plan Plan, isNew bool) {
	e := ahead.waiter
	if old != nil {
		plan = old.Plan
	}
	among := r.effects.freed.union(r.effects.ended)
	if old == nil || r.effects.everything || ahead.hasQuotaBack {
		among = ahead.facts.reach
	}
	if !plan.isDue(r.now) {
		if opening := ahead.openingNow(among); opening.Holds != nil {
			return ahead.assured(&plan, opening), false
		}
	}
	if plan.isDue(r.now) && !ahead.isBroken(old) {
		return plan, false
	}

	mayGoFirst := func(p *planned) bool { return r.isAhead(p) || !r.isAlwaysBefore(e, p.waiter) }
	aroundAll := r.searchFor(e, mayGoFirst, ahead.steps)
	aroundAll.passes = func(p *planned) bool { return !r.isAhead(p) && !p.Preempts }
	plan, isNew = aroundAll.revise(old)

	// If hardware has just come free for the waiter while it was next, and is not enough yet, its turn has come.
	// Otherwise small claims of other projects would take that hardware whenever their share was the lower,
	// and a large claim would never have enough at once.
	if !plan.isDue(r.now) && r.hasJustGained(e, &plan) && r.isNext(e) {
		plan = ahead.afresh(old)
		plan.FirmSince = r.now
		return plan, true
	}
	return plan, isNew
}

// hasJustGained reports whether something has just ended on a node of a plan, and left there some of what the
// waiter needs, which nobody ahead has taken or is collecting.
func (r *round) hasJustGained(e *entry, plan *Plan) bool {
	needsCards := e.factsIn(r.ledger).footprints[0].Each.Cards > 0
	isCollecting := func(p *planned) bool { return p.isFirm() }
	return !e.isBooking() && slices.ContainsFunc(plan.Holds, func(h api.Hold) bool {
		position, found := r.ledger.Position(h.Instance)
		if !found || !r.effects.vacated.has(position) {
			return false
		}
		room := r.ledger.Nodes()[position].Timeline().During(ledger.Instant(r.now))
		isOfUse := room.Cards > 0 || (!needsCards && room != ledger.Room{})
		return isOfUse && !slices.ContainsFunc(r.queue.plans.byInstance[h.Instance], isCollecting)
	})
}

// isNext reports whether all the waiters ahead of one for the same hardware have had their turn come already.
// One of its own project that has victims does not count, since it may lose its turn again and must still go first.
func (r *round) isNext(e *entry) bool {
	return !slices.ContainsFunc(r.inFront, func(other *entry) bool {
		p := r.queue.plans.byID[other.ID]
		hasItsTurn := p.isFirm() && (!p.HasVictims || other.Project != e.Project)
		return len(p.Holds) > 0 && !hasItsTurn && areRivals(r.ledger, other, e)
	})
}

// inFairOrder sorts the waiters of each priority by the share that their project would have when they are next.
// That is its share now, plus what its earlier waiters for the same hardware ask for, over its weight. So the
// project that has had least goes next, and the order beyond that is the one in which grants are likely to come.
func (q Queue) inFairOrder(order []*entry, l *ledger.Ledger, policy Policy, now time.Time) []*entry {
	type ranked struct {
		priority, at int
		share        float64
	}
	fleet := fairshare.SizeOfFleet(l)
	projects := map[string]*projectShare{}
	ranks := make([]ranked, len(order))
	inFirmRun := true
	for i, e := range order {
		project := projects[e.Project]
		if project == nil {
			weight := policy.Terms(e.Project).Weight
			project = &projectShare{weight: weight, now: policy.Use(e.Project, now).DominantShare(fleet) / weight}
			projects[e.Project] = project
		}
		ranks[i] = ranked{e.Priority(), i, project.next(e, e.factsIn(l), fleet)}

		if inFirmRun || e.Priority() != order[i-1].Priority() {
			p := q.plans.byID[e.ID]
			inFirmRun = p != nil && p.isFirm()
		}
		if inFirmRun {
			ranks[i].share = -1
		}
	}
	slices.SortFunc(ranks, func(a, b ranked) int {
		switch {
		case a.priority != b.priority:
			return b.priority - a.priority
		case a.share < b.share:
			return -1
		case a.share > b.share:
			return 1
		default:
			return a.at - b.at
		}
	})
	fair := make([]*entry, len(order))
	for i, r := range ranks {
		fair[i] = order[r.at]
	}
	return fair
}

// projectShare follows one project along the queue. Its shares are divided by its weight.
type projectShare struct {
	weight, now float64
	pools       []poolShare
}

// poolShare is a project's share once its waiters so far for one set of nodes are granted.
type poolShare struct {
	group string
	pool  unique.Handle[string]
	reach nodeSet
	share float64
}

// next is the project's share before one more waiter is granted. It counts that waiter in.
func (p *projectShare) next(e *entry, facts *shapeFacts, fleet fairshare.Size) float64 {
	before := p.now
	own := -1
	for i := range p.pools {
		other := &p.pools[i]
		isOwn := other.pool == facts.pool && other.group == e.Group
		if isOwn {
			own = i
		}
		if other.share > before && (isOwn || (other.group == e.Group && other.reach.intersects(facts.reach))) {
			before = other.share
		}
	}
	if own < 0 {
		own = len(p.pools)
		p.pools = append(p.pools, poolShare{group: e.Group, pool: facts.pool, reach: facts.reach})
	}
	p.pools[own].share = before + facts.size.DominantShare(fleet)/p.weight
	return before
}
