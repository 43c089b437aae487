package queue

import (
	"cmp"
	"slices"
	"time"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// inOrder lists the waiters in the order in which they are considered. Higher priority goes first. Within one
// priority, those whose turn has come go first, and the rest follow by arrival or by fair share.
func (q Queue) inOrder(l *ledger.Ledger, policy Policy, now time.Time) []*entry {
	order := q.firmFirst()
	if policy.QueueOrder() == demand.Fair {
		return q.inFairOrder(order, l, policy, now)
	}
	return order
}

func (q Queue) firmFirst() []*entry {
	var firm []*planned
	for _, p := range q.plans.byID {
		if p.isFirm() {
			firm = append(firm, p)
		}
	}
	if firm == nil {
		return q.entries
	}
	slices.SortFunc(firm, func(a, b *planned) int {
		byPriority := cmp.Compare(b.waiter.Priority(), a.waiter.Priority())
		return cmp.Or(byPriority, a.FirmSince.Compare(b.FirmSince), compareArrival(a.waiter, b.waiter))
	})
	isFirm := make([]bool, len(q.entries))
	for _, p := range firm {
		at, _ := slices.BinarySearchFunc(q.entries, p.waiter, compareArrival)
		isFirm[at] = true
	}
	order := make([]*entry, 0, len(q.entries))
	for i, e := range q.entries {
		for len(firm) > 0 && firm[0].waiter.Priority() >= e.Priority() {
			order = append(order, firm[0].waiter)
			firm = firm[1:]
		}
		if !isFirm[i] {
			order = append(order, e)
		}
	}
	return order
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
