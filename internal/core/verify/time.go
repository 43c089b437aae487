package verify

import (
	"iter"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// timed is something that is held during a window.
type timed[T any] struct {
	during ledger.Window
	value  T
}

// fullestMoments yields what is held at each local peak within a window. A peak is an
// instant after which something ends before anything else starts, or the last start.
func fullestMoments[T any](w ledger.Window, all []timed[T]) iter.Seq[[]timed[T]] {
	all = slices.DeleteFunc(all, func(t timed[T]) bool {
		startsLater := w.EndsBy(t.during.Start) && t.during.Start.After(w.Start)
		return t.during.EndsBy(w.Start) || startsLater
	})
	slices.SortFunc(all, func(a, b timed[T]) int { return a.during.Start.Compare(b.during.Start) })
	return func(yield func([]timed[T]) bool) {
		var held []timed[T]
		for _, next := range all {
			hasEnded := func(t timed[T]) bool { return t.during.EndsBy(next.during.Start) }
			if next.during.Start.After(w.Start) && slices.ContainsFunc(held, hasEnded) {
				if !yield(held) {
					return
				}
				held = slices.DeleteFunc(held, hasEnded)
			}
			held = append(held, next)
		}
		yield(held)
	}
}

// window is the request's window from now on.
func (c *checker) window() ledger.Window {
	w := c.request.During
	if w.Start.Before(c.request.Now) {
		w.Start = c.request.Now
	}
	return w
}

// throughout reports whether the holds of other claims pass a test at every instant of a window.
func (c *checker) throughout(w ledger.Window, entries []ledger.Entry, test func([]*api.Hold) bool) bool {
	var others []timed[*api.Hold]
	for _, e := range entries {
		if c.request.Replaces == "" || e.Claim.ID != c.request.Replaces {
			others = append(others, timed[*api.Hold]{e.Claim.During, e.Hold})
		}
	}
	for moment := range fullestMoments(w, others) {
		holds := make([]*api.Hold, len(moment))
		for i, t := range moment {
			holds[i] = t.value
		}
		if !test(holds) {
			return false
		}
	}
	return true
}

// addedWindows lists the parts of the request's window that the claim it replaces does not have.
func (c *checker) addedWindows() []ledger.Window {
	w := c.window()
	old := c.ledger.Claim(c.request.Replaces)
	if old == nil || w.EndsBy(old.During.Start) || old.During.EndsBy(w.Start) {
		return []ledger.Window{w}
	}
	var added []ledger.Window
	if w.Start.UnixMicro() < old.During.Start.UnixMicro() {
		added = append(added, ledger.Window{Start: w.Start, End: old.During.Start})
	}
	if end := old.During.End; !end.IsZero() && !w.EndsBy(end) {
		added = append(added, ledger.Window{Start: end, End: w.End})
	}
	return added
}
