package queue

import (
	"cmp"
	"slices"
	"time"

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

// isAlwaysBefore reports whether one waiter is served before another, whatever their projects have used.
func (r *round) isAlwaysBefore(e, other *entry) bool {
	if e.Priority() != other.Priority() {
		return e.Priority() > other.Priority()
	}
	return e.Ticket < other.Ticket && (!r.isFair() || e.Project == other.Project)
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
