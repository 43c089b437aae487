// Package queue orders the claims that wait for hardware, and keeps later requests from
// delaying them. Every decision goes through its [View], even when nobody waits.
//
// The method is conservative backfilling. Each waiter, in order, gets backfill holds on the
// placement that it is likeliest to be granted. A later request may use that hardware only at
// times when the waiter cannot have it. Backfill holds are a plan, and are never stored:
// what can be granted is decided by the ledger alone.
package queue

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Waiter is a claim in the queue. It holds nothing.
type Waiter struct {
	ID, Name       string
	Kind           api.Kind
	Project, Group string
	// Ticket orders the queue, lowest first.
	Ticket int64
	Demand demand.Demand
	// StartsAt is zero unless the claim is a booking, and TTL is zero unless it ends.
	StartsAt  time.Time
	TTL       time.Duration
	GivesUpAt time.Time
}

// requestAt is what the waiter asks for if it is granted at a time.
func (w *Waiter) requestAt(now time.Time) ledger.Request {
	r := ledger.Request{Demand: w.Demand, Project: w.Project, Group: w.Group, Now: now, During: w.windowAt(now)}
	r.Demand.Lease.StartsAt = w.StartsAt
	return r
}

func (w *Waiter) windowAt(now time.Time) ledger.Window {
	window := ledger.Window{Start: cmp.Or(w.StartsAt, now)}
	if w.TTL > 0 {
		window.End = window.Start.Add(w.TTL)
	}
	return window
}

func (w *Waiter) hasGivenUp(now time.Time) bool { return ledger.Window{End: w.GivesUpAt}.EndsBy(now) }

// latestEnd is when the waiter's lease must have ended, if it is granted at all.
func (w *Waiter) latestEnd(expectedStart int64) int64 {
	switch {
	case w.TTL > 0 && !w.StartsAt.IsZero():
		return w.StartsAt.Add(w.TTL).UnixMicro()
	case w.TTL > 0 && !w.GivesUpAt.IsZero():
		return max(w.GivesUpAt.UnixMicro(), expectedStart) + w.TTL.Microseconds()
	default:
		return ledger.Never
	}
}

// Queue is the waiters in the order of their tickets. It is an immutable value, and its zero value is empty.
type Queue struct {
	entries []*entry
}

type entry struct {
	waiter Waiter
	class  *class
}

// With adds a waiter, in place of any other with its id.
func (q Queue) With(w Waiter) Queue {
	added := &entry{waiter: w, class: q.classOf(&w)}
	rest := q.Without(w.ID)
	return Queue{slices.Insert(slices.Clip(rest.entries), rest.countBefore(w.Ticket), added)}
}

// Without removes the waiter with an id, if there is one.
func (q Queue) Without(id string) Queue {
	i := q.indexOf(id)
	if i < 0 {
		return q
	}
	return Queue{slices.Concat(q.entries[:i], q.entries[i+1:])}
}

// Len is the number of waiters.
func (q Queue) Len() int { return len(q.entries) }

// All yields the waiters in order.
func (q Queue) All() iter.Seq[Waiter] {
	return func(yield func(Waiter) bool) {
		for _, e := range q.entries {
			if !yield(e.waiter) {
				return
			}
		}
	}
}

func (q Queue) indexOf(id string) int {
	return slices.IndexFunc(q.entries, func(e *entry) bool { return e.waiter.ID == id })
}

// countBefore is the number of waiters with lower tickets.
func (q Queue) countBefore(ticket int64) int {
	count, _ := slices.BinarySearchFunc(q.entries, ticket, func(e *entry, ticket int64) int {
		return cmp.Compare(e.waiter.Ticket, ticket)
	})
	return count
}

// countAhead is the number of waiters that a request with a ticket must not delay. Ticket 0 is behind them all.
func (q Queue) countAhead(ticket int64) int {
	if ticket == 0 {
		return q.Len()
	}
	return q.countBefore(ticket)
}
