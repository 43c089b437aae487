package scheduler

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"
)

// Window is the time from Start until just before End. A zero Start or End leaves
// that side open. Times count to the microsecond.
type Window struct {
	Start, End time.Time
}

// span is a window in microseconds since 1970.
type span struct{ start, end int64 }

const never = math.MaxInt64

func (w Window) span() span {
	s := span{w.Start.UnixMicro(), never}
	if !w.End.IsZero() {
		s.end = w.End.UnixMicro()
	}
	return s
}

func instant(t time.Time) span { return span{t.UnixMicro(), t.UnixMicro() + 1} }

// remaining is what counts of the order's window, and at least an instant.
func (o Order) remaining() span {
	s := o.During.span()
	s.start = max(s.start, o.Now.UnixMicro())
	s.end = max(s.end, s.start+1)
	return s
}

// spanFrom is the order's window, had it another start.
func (o Order) spanFrom(start int64) span {
	if o.During.End.IsZero() {
		return span{start, never}
	}
	return span{start, start + max(o.During.End.UnixMicro()-cmp.Or(o.During.Start, o.Now).UnixMicro(), 1)}
}

func (s span) overlaps(other span) bool { return s.start < other.end && other.start < s.end }

// outside lists what the span has before and after another.
func (s span) outside(other span) (rest []span) {
	if s.start < other.start {
		rest = append(rest, span{s.start, min(s.end, other.start)})
	}
	if s.end > other.end {
		rest = append(rest, span{max(s.start, other.end), s.end})
	}
	return rest
}

// comingAndGoing yields each entry with 1 at its start and -1 at its end, in order
// of time and ends first. It stops after the last start.
func comingAndGoing(entries []entry) iter.Seq2[entry, int64] {
	return func(yield func(entry, int64) bool) {
		coming, going := slices.Clone(entries), slices.Clone(entries)
		slices.SortFunc(coming, startsFirst)
		slices.SortFunc(going, endsFirst)
		for _, e := range coming {
			for ; len(going) > 0 && going[0].claim.span.end <= e.claim.span.start; going = going[1:] {
				if !yield(going[0], -1) {
					return
				}
			}
			if !yield(e, 1) {
				return
			}
		}
	}
}

func startsFirst(a, b entry) int { return cmp.Compare(a.claim.span.start, b.claim.span.start) }

func endsFirst(a, b entry) int { return cmp.Compare(a.claim.span.end, b.claim.span.end) }
