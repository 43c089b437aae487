package scheduler

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Standing is where a waiter stands in the queue. [Fleet.Reason] says why.
type Standing struct {
	Waiter Waiter
	// Position counts from 1, among the waiters that could use any of the same instances.
	Position int

	queued *queued
	first  bool // of the like waiters
}

// notes is what has been worked out about the queue since the fleet last changed.
type notes struct {
	planning sync.Mutex
	plan     *plan

	explaining sync.Mutex
	second     int64
	reasons    map[question]*Refusal
}

// question is equal for waiters that are given the same reason.
type question struct {
	likeness likeness
	ttl      time.Duration
	viewer   Viewer
	first    bool // of the like waiters, and so told when it would fit
}

func (f *Fleet) changed() { f.notes.Store(nil) }

func (f *Fleet) inventoryChanged() {
	f.changed()
	f.reaches = &sync.Map{}
}

func (f *Fleet) currentNotes() *notes {
	f.notes.CompareAndSwap(nil, &notes{})
	return f.notes.Load()
}

// Standing tells where one waiter stands, and reports whether it is in the queue.
func (f *Fleet) Standing(id string) (Standing, bool) {
	i := f.placeInQueue(id)
	if i == len(f.queue) {
		return Standing{}, false
	}
	ahead := lines{}
	for _, w := range f.queue[:i] {
		ahead.join(f, w)
	}
	return f.standingBehind(ahead, f.queue[i]), true
}

// Standings tells where each waiter stands, in the order of their tickets.
func (f *Fleet) Standings() []Standing {
	standings, ahead := make([]Standing, len(f.queue)), lines{}
	for i, w := range f.queue {
		standings[i] = f.standingBehind(ahead, w)
		ahead.join(f, w)
	}
	return standings
}

// lines counts waiters by likeness.
type lines map[likeness]*line

type line struct {
	group   string
	reach   reach
	waiters int
}

func (l lines) join(f *Fleet, w *queued) {
	if l[w.likeness] == nil {
		l[w.likeness] = &line{group: w.Group, reach: f.reachOf(w)}
	}
	l[w.likeness].waiters++
}

func (f *Fleet) standingBehind(ahead lines, w *queued) Standing {
	standing := Standing{Waiter: w.Waiter, Position: 1, queued: w, first: ahead[w.likeness] == nil}
	wanted := f.reachOf(w)
	for like, l := range ahead {
		if like == w.likeness || (l.group == w.Group && l.reach.meets(wanted)) {
			standing.Position += l.waiters
		}
	}
	return standing
}

// Reason is why a waiter is not served now, or nil if it could be. It costs as much
// as a refusal for each kind of waiter, and may date from earlier in the same second.
func (f *Fleet) Reason(s Standing, now time.Time, v Viewer) *Refusal {
	w, n := s.queued, f.currentNotes()
	q := question{w.likeness, w.TTL, v, s.first}
	n.explaining.Lock()
	defer n.explaining.Unlock()
	if n.reasons == nil || n.second != now.Unix() {
		n.second, n.reasons = now.Unix(), map[question]*Refusal{}
	}
	if n.reasons[q] == nil {
		d := f.newDecision(w.orderAt(now, q.viewer), &budget{limit: math.MaxInt64})
		d.noForecast = !q.first
		_, n.reasons[q] = d.answer()
	}
	return n.reasons[q]
}

// reach has a bit for each instance of the fleet, set if a waiter could use it.
type reach []uint64

func (f *Fleet) reachOf(w *queued) reach {
	cached, _ := f.reaches.Load(w.likeness)
	if r, known := cached.(reach); known {
		return r
	}
	r, shapes := make(reach, len(f.sites)/64+1), allShapes(w.Demand)
	for i, s := range f.sites {
		if slices.ContainsFunc(shapes, func(sh *shape) bool { return sh.couldUse(s) }) {
			r[i/64] |= 1 << (i % 64)
		}
	}
	f.reaches.Store(w.likeness, r)
	return r
}

func (r reach) meets(other reach) bool {
	for i := range r {
		if r[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// awaited reports whether a waiter ahead of an order could use the instance of any of its holds.
func (f *Fleet) awaited(o Order, holds []api.Hold) bool {
	ahead := f.aheadOf(o)
	if len(ahead) == 0 {
		return false
	}
	taken := make(reach, len(f.sites)/64+1)
	for _, h := range holds {
		i, _ := f.position(h.Instance)
		taken[i/64] |= 1 << (i % 64)
	}
	for alike := range runs(ahead, func(a, b *queued) bool { return a.likeness == b.likeness }) {
		if alike[0].Group == o.Group && f.reachOf(alike[0]).meets(taken) {
			return true
		}
	}
	return false
}
