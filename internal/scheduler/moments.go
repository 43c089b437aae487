package scheduler

import (
	"iter"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// This file is Verify's own reckoning of time.

// dated is something that is held for a while.
type dated[T any] struct {
	Window
	what T
}

// endsBy reports whether a window is over at a time.
func (w Window) endsBy(t time.Time) bool {
	return !w.End.IsZero() && w.End.UnixMicro() <= t.UnixMicro()
}

// fullestMoments yields what is held at each instant of a window after which
// something ends before anything starts, and at its last.
func fullestMoments[T any](w Window, all []dated[T]) iter.Seq[[]dated[T]] {
	all = slices.DeleteFunc(all, func(d dated[T]) bool { return d.endsBy(w.Start) || (w.endsBy(d.Start) && d.Start.After(w.Start)) })
	slices.SortFunc(all, func(a, b dated[T]) int { return a.Start.Compare(b.Start) })
	return func(yield func([]dated[T]) bool) {
		var held []dated[T]
		for _, next := range all {
			over := func(d dated[T]) bool { return d.endsBy(next.Start) }
			if next.Start.After(w.Start) && slices.ContainsFunc(held, over) {
				if !yield(held) {
					return
				}
				held = slices.DeleteFunc(held, over)
			}
			held = append(held, next)
		}
		yield(held)
	}
}

// wanted is the order's window from now on.
func (v verifier) wanted() Window {
	if v.During.Start.Before(v.Now) {
		return Window{v.Now, v.During.End}
	}
	return v.During
}

// throughout reports whether what other claims hold passes a test at every instant of a window.
func (v verifier) throughout(w Window, entries []entry, test func([]*api.Hold) bool) bool {
	var others []dated[*api.Hold]
	for _, e := range entries {
		if v.Replaces == "" || e.claim.ID != v.Replaces {
			others = append(others, dated[*api.Hold]{e.claim.During, e.hold})
		}
	}
	for moment := range fullestMoments(w, others) {
		holds := make([]*api.Hold, len(moment))
		for i, d := range moment {
			holds[i] = d.what
		}
		if !test(holds) {
			return false
		}
	}
	return true
}

// newTimes is when the order takes more of a resource than the claim had: always if
// it grows, else before and after the old window.
func (v verifier) newTimes(grows bool) (times []Window) {
	w, old := v.wanted(), v.claims[v.Replaces]
	if grows || old == nil || w.endsBy(old.During.Start) || old.During.endsBy(w.Start) {
		return []Window{w}
	}
	if w.Start.UnixMicro() < old.During.Start.UnixMicro() {
		times = append(times, Window{w.Start, old.During.Start})
	}
	if end := old.During.End; !end.IsZero() && !w.endsBy(end) {
		times = append(times, Window{end, w.End})
	}
	return times
}

// mostSpent is the most that the project's other claims hold of a resource at once.
func (v verifier) mostSpent(r resource, w Window) (most int64) {
	var others []dated[int64]
	for c := range v.diaries[v.Project].startingBefore(w.span().end) {
		if c.ID != v.Replaces && !c.During.endsBy(w.Start) {
			others = append(others, dated[int64]{c.During, v.charged(c.Holds)[r]})
		}
	}
	for moment := range fullestMoments(w, others) {
		var spent int64
		for _, d := range moment {
			spent = sum(spent, d.what)
		}
		most = max(most, spent)
	}
	return most
}
