package scheduler

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unique"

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

// queued is a waiter in the queue.
type queued struct {
	Waiter
	likeness likeness
	// hard is set while the last search that Serve made for it ran out of steps.
	hard atomic.Bool
}

// likeness is equal for waiters that ask for the same, in the same project and group
// and with the same start, whatever their ttl.
type likeness = unique.Handle[string]

func likenessOf(w Waiter) likeness {
	text := fmt.Appendf(nil, "%q %q %d %s %q", w.Project, w.Group, w.StartsAt.UnixMicro(), w.Demand.Strategy, w.Demand.ColocateBy)
	for _, sh := range allShapes(w.Demand) {
		text = fmt.Appendf(text, " %d %t %d %d %q %q", len(sh.parts), sh.Whole, sh.takes, sh.Bundle, sh.filter.key, sh.devicesKey)
	}
	return unique.Make(string(text))
}

func (w Waiter) orderAt(now time.Time, v Viewer) Order {
	o := Order{Demand: w.Demand, Project: w.Project, Group: w.Group, Waiter: w.ID, Viewer: v, Now: now, During: Window{Start: cmp.Or(w.StartsAt, now)}}
	if w.TTL > 0 {
		o.During.End = o.During.Start.Add(w.TTL)
	}
	return o
}

func (w Waiter) gaveUpBy(now time.Time) bool { return Window{End: w.GivesUpAt}.endsBy(now) }

// endsBy is when the waiter must have ended, if it is granted at all.
func (w Waiter) endsBy(expectedStart int64) int64 {
	switch {
	case w.TTL > 0 && !w.StartsAt.IsZero():
		return w.StartsAt.Add(w.TTL).UnixMicro()
	case w.TTL > 0 && !w.GivesUpAt.IsZero():
		return max(w.GivesUpAt.UnixMicro(), expectedStart) + w.TTL.Microseconds()
	default:
		return never
	}
}

// Enqueue adds a waiter, in place of any other with its id.
func (f *Fleet) Enqueue(w Waiter) {
	f.Dequeue(w.ID)
	f.changed()
	f.queue = slices.Insert(slices.Clip(f.queue), f.placeOfTicket(w.Ticket), &queued{Waiter: w, likeness: likenessOf(w)})
}

// placeOfTicket is the number of waiters with lower tickets.
func (f *Fleet) placeOfTicket(ticket int64) int {
	i, _ := slices.BinarySearchFunc(f.queue, ticket, func(q *queued, ticket int64) int { return cmp.Compare(q.Ticket, ticket) })
	return i
}

// Dequeue removes a waiter, if the fleet knows it.
func (f *Fleet) Dequeue(id string) {
	i := f.placeInQueue(id)
	if i == len(f.queue) {
		return
	}
	f.changed()
	gone := f.queue[i].likeness
	f.queue = slices.Concat(f.queue[:i], f.queue[i+1:])
	if !slices.ContainsFunc(f.queue, func(w *queued) bool { return w.likeness == gone }) {
		f.reaches.Delete(gone)
	}
}

// placeInQueue is the index of a waiter, or the length of the queue.
func (f *Fleet) placeInQueue(id string) int {
	if i := slices.IndexFunc(f.queue, func(w *queued) bool { return w.ID == id }); i >= 0 {
		return i
	}
	return len(f.queue)
}

func (f *Fleet) aheadOf(o Order) []*queued {
	switch {
	case o.Waiter != "":
		return f.queue[:f.placeInQueue(o.Waiter)]
	case o.Ticket != 0:
		return f.queue[:f.placeOfTicket(o.Ticket)]
	default:
		return f.queue
	}
}

// Serve finds the first waiter that can be granted now. The holds are nil if there is none.
//
// The waiters share the steps of one full search. One for which those ran out gets
// a short search from then on, and takes turns with its like at a full one.
func (f *Fleet) Serve(now time.Time) (id string, o Order, holds []api.Hold) {
	var undecided []*queued
	var used int64
	// A like waiter that is further back and ends no sooner would be refused too.
	refused := map[likeness]int64{}
	for _, w := range f.queue {
		o = w.orderAt(now, Viewer{})
		if end, known := refused[w.likeness]; (known && o.remaining().end >= end) || w.gaveUpBy(now) {
			continue
		}
		steps := &budget{limit: quickSteps >> min(len(undecided), 4)}
		if !w.hard.Load() {
			steps.limit = max(steps.limit, solveSteps-used)
		}
		if holds = f.tryWaiter(w, o, steps); holds != nil {
			return w.ID, o, holds
		}
		if refused[w.likeness], used = o.remaining().end, used+steps.used; w.hard.Load() {
			undecided = append(undecided, w)
		}
	}
	if w := f.turn.take(undecided, now); w != nil {
		o = w.orderAt(now, Viewer{})
		if holds = f.tryWaiter(w, o, &budget{limit: math.MaxInt64}); holds != nil {
			return w.ID, o, holds
		}
	}
	return "", Order{}, nil
}

func (f *Fleet) tryWaiter(w *queued, o Order, steps *budget) []api.Hold {
	holds, result := f.newDecision(o, steps).attempt()
	if w.hard.Store(result == undecided); result != fits {
		return nil
	}
	return holds
}

// betweenTurns keeps full searches to a tenth of the time.
const betweenTurns = 3 * time.Second

// hardTurn remembers which waiter last had a full search, and when.
type hardTurn struct {
	mu     sync.Mutex
	at     time.Time
	ticket int64
}

// take says whose turn it is, if anyone's.
func (t *hardTurn) take(hard []*queued, now time.Time) *queued {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(hard) == 0 || now.Sub(t.at).Abs() < betweenTurns {
		return nil
	}
	next := hard[max(slices.IndexFunc(hard, func(w *queued) bool { return w.Ticket > t.ticket }), 0)]
	t.at, t.ticket = now, next.Ticket
	return next
}
