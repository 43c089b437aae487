package ledger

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

// EndsBy reports whether the window is over at a time.
func (w Window) EndsBy(t time.Time) bool {
	return !w.End.IsZero() && w.End.UnixMicro() <= t.UnixMicro()
}

// Span is a window in microseconds since 1970, which are quicker to compare.
type Span struct{ Start, End int64 }

// Never is the end of a span that does not end.
const Never = math.MaxInt64

// Span converts the window.
func (w Window) Span() Span {
	s := Span{w.Start.UnixMicro(), Never}
	if !w.End.IsZero() {
		s.End = w.End.UnixMicro()
	}
	return s
}

// Instant is the shortest span that contains a time.
func Instant(t time.Time) Span { return Span{t.UnixMicro(), t.UnixMicro() + 1} }

// From is the span that starts at a time and never ends.
func From(t time.Time) Span { return Span{t.UnixMicro(), Never} }

// MovedTo is a span of the same length with another start.
func (s Span) MovedTo(start int64) Span {
	if s.End == Never {
		return Span{start, Never}
	}
	return Span{start, start + (s.End - s.Start)}
}

// Overlaps reports whether two spans share an instant.
func (s Span) Overlaps(other Span) bool { return s.Start < other.End && other.Start < s.End }

// Outside lists the parts of the span that lie before and after another.
func (s Span) Outside(other Span) []Span {
	var rest []Span
	if s.Start < other.Start {
		rest = append(rest, Span{s.Start, min(s.End, other.Start)})
	}
	if s.End > other.End {
		rest = append(rest, Span{max(s.Start, other.End), s.End})
	}
	return rest
}

// sweep is a sweep line over entries. It yields each with +1 at its start and -1 at
// its end, in order of time and ends first. It stops after the last start, since no
// sum can rise after that.
func sweep(entries []Entry) iter.Seq2[Entry, int64] {
	return func(yield func(Entry, int64) bool) {
		starting := slices.Clone(entries)
		slices.SortFunc(starting, CompareStarts)
		ending := slices.Clone(entries)
		slices.SortFunc(ending, CompareEnds)
		for _, e := range starting {
			for len(ending) > 0 && ending[0].Claim.span.End <= e.Claim.span.Start {
				if !yield(ending[0], -1) {
					return
				}
				ending = ending[1:]
			}
			if !yield(e, +1) {
				return
			}
		}
	}
}

// CompareStarts orders entries by when their claims start.
func CompareStarts(a, b Entry) int { return cmp.Compare(a.Claim.span.Start, b.Claim.span.Start) }

// CompareEnds orders entries by when their claims end.
func CompareEnds(a, b Entry) int { return cmp.Compare(a.Claim.span.End, b.Claim.span.End) }
