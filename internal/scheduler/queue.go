package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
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
	// StartsAt is zero unless the claim is a booking, and TTL unless it ends.
	StartsAt  time.Time
	TTL       time.Duration
	GivesUpAt time.Time
}

// Standing is where a waiter stands in the queue, and why.
type Standing struct {
	Waiter   Waiter
	Position int
	// Reason is nil if the waiter could be served now.
	Reason *Refusal
}

func (w Waiter) orderAt(now time.Time, v Viewer) Order {
	o := Order{Demand: w.Demand, Project: w.Project, Group: w.Group, Viewer: v, Now: now, During: Window{Start: cmp.Or(w.StartsAt, now)}}
	if w.TTL > 0 {
		o.During.End = o.During.Start.Add(w.TTL)
	}
	return o
}

// Enqueue adds a waiter.
func (f *Fleet) Enqueue(w Waiter) {
	i, _ := slices.BinarySearchFunc(f.queue, w, func(a, b Waiter) int { return cmp.Compare(a.Ticket, b.Ticket) })
	f.queue = slices.Insert(slices.Clip(f.queue), i, w)
}

// Dequeue removes a waiter, if the fleet knows it.
func (f *Fleet) Dequeue(id string) {
	f.queue = slices.DeleteFunc(slices.Clone(f.queue), func(w Waiter) bool { return w.ID == id })
}

// Serve finds the first waiter that can be granted now. The holds are nil if there is none.
func (f *Fleet) Serve(now time.Time) (id string, o Order, holds []api.Hold) {
	for _, w := range f.queue {
		o = w.orderAt(now, Viewer{})
		if holds, refusal := f.Place(o); refusal == nil {
			return w.ID, o, holds
		}
	}
	return "", Order{}, nil
}

// Standing tells where one waiter stands, and reports whether it is in the queue.
func (f *Fleet) Standing(id string, now time.Time, v Viewer) (Standing, bool) {
	i := slices.IndexFunc(f.queue, func(w Waiter) bool { return w.ID == id })
	if i < 0 {
		return Standing{}, false
	}
	_, refusal := f.Place(f.queue[i].orderAt(now, v))
	return Standing{f.queue[i], i + 1, refusal}, true
}

// Standings tells where each waiter stands, in the order of their tickets.
func (f *Fleet) Standings(now time.Time, v Viewer) []Standing {
	standings := make([]Standing, len(f.queue))
	for i, w := range f.queue {
		standings[i], _ = f.Standing(w.ID, now, v)
	}
	return standings
}
