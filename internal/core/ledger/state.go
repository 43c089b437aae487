package ledger

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// NodeState is somewhere that a part can go, with what is held there: a node or,
// for a reservation inside a group, one bundle on a node. It never changes once it
// is made. A grant or a release makes a new one.
type NodeState struct {
	Node *Node
	// Free is what is free at every instant.
	Free Free
	// Bundle is nil outside a group.
	Bundle *api.Hold
	// Entries are sorted by start, except for those that [NodeState.With] has added. They include closures.
	Entries []Entry
	// firstEnd and lastStart are taken over the entries. If the first end comes
	// after the last start, there is an instant at which all are held.
	firstEnd, lastStart int64
	// Booked is set if the state is for one window, and leaves out holds at other times.
	Booked bool
	// HasClosures is set if any entry is a closure.
	HasClosures bool
	// prefixes has, at index n, the state with only the first n entries. It is a cache.
	prefixes atomic.Pointer[[]atomic.Pointer[NodeState]]
	// timeline is a cache too.
	timeline atomic.Pointer[Timeline]
}

// BundleState is a bundle of a group with nothing carved from it.
func BundleState(n *Node, bundle *api.Hold) *NodeState {
	return &NodeState{Node: n, Free: FreeInside(n, bundle), Bundle: bundle}
}

// Vacated is the same node or bundle with nothing held.
func (s *NodeState) Vacated() *NodeState {
	if s.Bundle != nil {
		return BundleState(s.Node, s.Bundle)
	}
	return s.Node.Vacant
}

// With adds holds that last all the time. It is for searches, which work within one window.
func (s *NodeState) With(added ...Entry) *NodeState {
	next := &NodeState{
		Node:    s.Node,
		Free:    s.Free.Clone(),
		Bundle:  s.Bundle,
		Booked:  s.Booked,
		Entries: slices.Concat(s.Entries, added),

		HasClosures: s.HasClosures,
	}
	for _, e := range added {
		next.HasClosures = next.HasClosures || e.IsClosure()
		next.Free.subtract(s.Node, e.Hold)
	}
	return next
}

// WithClaims adds holds that each last as long as their claim.
func (s *NodeState) WithClaims(added ...Entry) *NodeState {
	next := s.With(added...)
	next.firstEnd = Never
	if len(next.Entries) == 0 {
		return next
	}
	slices.SortStableFunc(next.Entries, CompareStarts)
	next.firstEnd = slices.MinFunc(next.Entries, CompareEnds).Claim.span.End
	next.lastStart = next.Entries[len(next.Entries)-1].Claim.span.Start
	if next.lastStart >= next.firstEnd {
		// The holds are never all held at once, so their sum would be too much.
		next.Free = peakOf(s.Node, next.Entries).leaves(s.Vacated().Free)
	}
	return next
}

func (s *NodeState) without(c *Claim) *NodeState {
	return s.Vacated().WithClaims(EntriesExcept(s.Entries, c)...)
}

// During keeps only the holds that overlap a span.
func (s *NodeState) During(span Span) *NodeState {
	switch {
	case len(s.Entries) == 0 || (span.Start < s.firstEnd && s.lastStart < span.End):
		return s
	case span.Start < s.firstEnd:
		return s.startingBefore(span.End)
	default:
		return s.withOnly(s.EntriesDuring(span))
	}
}

// startingBefore is During for a span that starts before any hold ends, as every lease
// that starts now does. Such a span overlaps a prefix of the entries, so the result is cached.
func (s *NodeState) startingBefore(end int64) *NodeState {
	if s.prefixes.Load() == nil {
		empty := make([]atomic.Pointer[NodeState], len(s.Entries)+1)
		s.prefixes.CompareAndSwap(nil, &empty)
	}
	n := sort.Search(len(s.Entries), func(i int) bool { return s.Entries[i].Claim.span.Start >= end })
	cached := &(*s.prefixes.Load())[n]
	if cached.Load() == nil {
		prefix := s.withOnly(s.Entries[:n])
		prefix.Entries = s.Entries[:n:n] // A copy for each prefix would take quadratic memory.
		cached.Store(prefix)
	}
	return cached.Load()
}

func (s *NodeState) withOnly(entries []Entry) *NodeState {
	next := s.Vacated().WithClaims(entries...)
	next.Booked = true
	return next
}

// EntriesDuring lists the entries that overlap a span.
func (s *NodeState) EntriesDuring(span Span) []Entry {
	const usualCount = 16
	entries := make([]Entry, 0, min(len(s.Entries), usualCount))
	for _, e := range s.Entries {
		if e.Claim.span.Start >= span.End {
			break
		}
		if e.Claim.span.End > span.Start {
			entries = append(entries, e)
		}
	}
	return entries
}

// DuringWithBackfill is During with backfill holds counted as held. A waiter may be
// expected to get something that is still held, and then none of that is free.
func (s *NodeState) DuringWithBackfill(span Span, backfill []Entry) *NodeState {
	overlapping := slices.DeleteFunc(slices.Clone(backfill), func(e Entry) bool { return !e.Claim.span.Overlaps(span) })
	if len(overlapping) == 0 {
		return s.During(span)
	}
	entries := append(s.EntriesDuring(span), overlapping...)
	free := peakOf(s.Node, entries).leaves(s.Vacated().Free)
	free.Amounts = free.Amounts.atLeast(Amounts{})
	for i := range free.Cards {
		c := &free.Cards[i]
		c.Fraction = max(c.Fraction, 0)
		c.Streams = max(c.Streams, 0)
		c.Shares = max(c.Shares, 0)
	}
	hasClosures := s.HasClosures && slices.ContainsFunc(entries, Entry.IsClosure)
	return &NodeState{Node: s.Node, Bundle: s.Bundle, Entries: entries, Free: free, HasClosures: hasClosures}
}

// Admits reports whether there is room for exactly these holds, whether or not the hardware is in service.
func (s *NodeState) Admits(holds []*api.Hold) bool {
	left := s.Free.Clone()
	freeCores := s.FreeCores()
	isPinned := func(core int) bool {
		_, free := slices.BinarySearch(freeCores, core)
		return !free
	}
	for _, h := range holds {
		if h.Whole {
			return left.Idle && len(holds) == 1
		}
		if left.HeldWhole || !left.Amounts.Covers(AmountsOf(h)) || slices.ContainsFunc(h.Cores, isPinned) {
			return false
		}
		for _, d := range h.Devices {
			if p, found := pieceOf(s.Node, d); found && !left.Cards[p.Card].Admits(p.Takes) {
				return false
			}
		}
		left.subtract(s.Node, h)
	}
	return true
}

// BundleIndex is what a hold here records as its bundle. It is 0 outside a group.
func (s *NodeState) BundleIndex() int {
	if s.Bundle == nil {
		return 0
	}
	return s.Bundle.Part.Index
}

// FreeCores lists the cores that no hold has pinned, in ascending order.
func (s *NodeState) FreeCores() []int {
	cores := s.Node.Instance.Cores
	if s.Bundle != nil {
		cores = s.Bundle.Cores
	}
	if len(cores) == 0 {
		return nil
	}
	pinned := make([]bool, cores[len(cores)-1]+1)
	for _, e := range s.Entries {
		for _, core := range e.Hold.Cores {
			if core < len(pinned) {
				pinned[core] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(cores), func(core int) bool { return pinned[core] })
}

// Unheld is what is left of the card at a position, in ten-thousandths. It is 0 once
// nothing more can be cut from the card, whatever rounding or MIG geometry leaves over.
func (s *NodeState) Unheld(card int) int64 {
	left := s.Free.Cards[card]
	bank := s.Node.BankOf(card)
	switch {
	case bank.Mode == ModeShares:
		return api.WholeCard * int64(left.Shares) / int64(s.Node.Cards[card].Shares)
	case bank.Geometry != nil && OpenPositions(bank.Geometry, left) == 0:
		return 0
	default:
		return int64(left.Fraction)
	}
}
