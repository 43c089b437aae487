// Package queue orders the claims that wait for hardware, grants them in their turn, and keeps later
// requests from delaying them. Every decision goes through its [View], even when nobody waits.
//
// The method is backfilling to a bounded depth. Each waiter at the front has a [Plan]: a placement that is
// kept free for it. Other claims may use that hardware only at times when the waiter cannot have it. A plan
// stays as it is until a change could break it or improve on it, so the cost of a change depends on what it
// touches and hardly on the length of the queue. Plans only choose among grants: what can be granted at all
// is decided by the ledger and package verify.
package queue

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Waiter is a claim in the queue. It holds nothing.
type Waiter struct {
	ID, Name       string
	Kind           api.Kind
	Project, Group string
	Owner          string
	// Ticket is the order of arrival, lowest first.
	Ticket int64
	// Demand has the start that the waiter gets from its group, if it names none itself.
	Demand    demand.Demand
	GivesUpAt time.Time
}

// Priority is the waiter's priority.
func (w *Waiter) Priority() int { return w.Demand.Lease.Priority }

func (w *Waiter) isBooking() bool { return !w.Demand.Lease.StartsAt.IsZero() }

// requestAt is what the waiter asks for if it is granted at a time.
func (w *Waiter) requestAt(now time.Time) ledger.Request {
	return ledger.Request{Demand: w.Demand, Project: w.Project, Group: w.Group, Now: now, During: w.windowAt(now)}
}

func (w *Waiter) windowAt(now time.Time) ledger.Window {
	lease := w.Demand.Lease
	window := ledger.Window{Start: cmp.Or(lease.StartsAt, now)}
	if lease.TTL > 0 {
		window.End = window.Start.Add(lease.TTL)
	}
	return window
}

// Policy is what the queue needs to know of projects and settings.
type Policy interface {
	QueueOrder() demand.QueueOrder
	// Terms gives the weight, the grace and the minimum run time of a project. It is never nil.
	Terms(project string) *demand.Project
	// Use is what a project holds at a time, with what it has held before.
	Use(project string, now time.Time) fairshare.Use
}

// Queue is the waiters, their plans, and the changes that the plans do not reflect yet. Its zero value is empty.
// A copy is independent of the original, because no method changes what the two share.
type Queue struct {
	// entries are in the order of [compareArrival].
	entries []*entry
	plans   planSet
	changes *change
	// stepsSpent counts the steps of the searches for waiters at the front, over all calls to Serve.
	stepsSpent int64
}

// StepsSpent is a count that grows with the work of serving the queue. It decides nothing.
func (q *Queue) StepsSpent() int64 { return q.stepsSpent }

// entry is a waiter in the queue. The fields that a round reads of every waiter come first, to share a cache line.
type entry struct {
	shape *shape
	class *class
	// givesUp is GivesUpAt as the end of a span, and startsNowInFleet is set unless it is a booking or in a group.
	givesUp          int64
	startsNowInFleet bool
	Waiter
}

func newEntry(w Waiter, c *class) *entry {
	givesUp := ledger.Window{End: w.GivesUpAt}.Span().End
	return &entry{c.shape, c, givesUp, w.Group == "" && !w.isBooking(), w}
}

// compareArrival puts the higher priority first, and then the earlier ticket.
func compareArrival(a, b *entry) int {
	if order := cmp.Compare(b.Priority(), a.Priority()); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Ticket, b.Ticket), cmp.Compare(a.ID, b.ID))
}

// Add puts waiters in the queue, which must not have them yet. Many are much quicker in one call.
func (q *Queue) Add(waiters ...Waiter) {
	classes := newClassifier(q.entries, len(waiters))
	added := make([]*entry, len(waiters))
	for i, w := range waiters {
		added[i] = newEntry(w, classes.classOf(&w))
	}
	if len(added) == 1 {
		at, _ := slices.BinarySearchFunc(q.entries, added[0], compareArrival)
		q.entries = slices.Insert(slices.Clip(q.entries), at, added[0])
	} else {
		q.entries = slices.Concat(q.entries, added)
		slices.SortFunc(q.entries, compareArrival)
	}
	for _, e := range added {
		q.note(change{kind: joined, id: e.ID})
	}
}

// Remove takes a waiter out of the queue, if it is there. Its priority and its ticket say where to look.
func (q *Queue) Remove(id string, priority int, ticket int64) {
	wanted := &entry{Waiter: Waiter{ID: id, Ticket: ticket}}
	wanted.Demand.Lease.Priority = priority
	at, found := slices.BinarySearchFunc(q.entries, wanted, compareArrival)
	if !found {
		return
	}
	q.entries = slices.Concat(q.entries[:at], q.entries[at+1:])
	if p := q.plans.byID[id]; p != nil {
		q.plans = q.plans.clone()
		q.plans.remove(p)
		q.note(change{kind: planDropped, project: p.waiter.Project, holds: p.Holds})
	}
}

// Len is the number of waiters.
func (q Queue) Len() int { return len(q.entries) }

// All yields the waiters by priority, and then in order of arrival.
func (q Queue) All() iter.Seq[*Waiter] {
	return func(yield func(*Waiter) bool) {
		for _, e := range q.entries {
			if !yield(&e.Waiter) {
				return
			}
		}
	}
}
