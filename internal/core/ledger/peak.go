package ledger

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// peak is the most that some entries hold of a node at any one instant, resource by resource.
//
// A new hold is the same throughout its window. So it fits beside other holds exactly
// if it fits beside their peak, and takes no core or MIG position that any of them has.
// Entries that all overlap a window reach their peak inside it, so to find what is free
// during a window it is enough to leave out the entries that do not overlap it.
type peak struct {
	amounts Amounts
	whole   bool
	cards   []cardPeak
}

// cardPeak is like [CardSpace], but wide enough for sums that exceed a card.
type cardPeak struct {
	fraction, streams, shares, latency int64
	usedProfiles                       uint16
	usedSlices                         uint8
}

func peakOf(n *Node, entries []Entry) peak {
	most := peak{cards: make([]cardPeak, len(n.Cards))}
	held := peak{cards: make([]cardPeak, len(n.Cards))}
	for e, sign := range sweep(entries) {
		h := e.Hold
		held.amounts.Millis += sign * h.CPUMillis
		held.amounts.Memory += sign * h.MemoryBytes
		held.amounts.Disk += sign * h.DiskBytes
		most.amounts = most.amounts.atLeast(held.amounts)
		most.whole = most.whole || h.Whole
		for _, d := range h.Devices {
			if p, found := pieceOf(n, d); found {
				held.cards[p.Card].add(p.Takes, sign)
				most.cards[p.Card].raiseTo(held.cards[p.Card])
			}
		}
	}
	most.amounts.Cores = countPinnedCores(entries)
	return most
}

// countPinnedCores counts each pinned core once.
func countPinnedCores(entries []Entry) int64 {
	var pinned []int
	for _, e := range entries {
		pinned = append(pinned, e.Hold.Cores...)
	}
	slices.Sort(pinned)
	return int64(len(slices.Compact(pinned)))
}

// add counts a piece in or, with a sign of -1, out. Its MIG position stays marked either way.
func (c *cardPeak) add(piece CardSpace, sign int64) {
	c.fraction += sign * int64(piece.Fraction)
	c.streams += sign * int64(piece.Streams)
	c.shares += sign * int64(piece.Shares)
	c.latency += sign * piece.Latency
	c.usedProfiles |= piece.UsedProfiles
	c.usedSlices |= piece.UsedSlices
}

func (c *cardPeak) raiseTo(held cardPeak) {
	c.fraction = max(c.fraction, held.fraction)
	c.streams = max(c.streams, held.streams)
	c.shares = max(c.shares, held.shares)
	c.latency = max(c.latency, held.latency)
	c.usedProfiles = held.usedProfiles
	c.usedSlices = held.usedSlices
}

// leaves is what the peak leaves of a vacant node or bundle. A card that is
// overcommitted in some resource has -1 left of it.
func (p peak) leaves(vacant Free) Free {
	f := vacant.Clone()
	if p.whole {
		f.TakeWhole()
		return f
	}
	f.Amounts = f.Amounts.Minus(p.amounts)
	f.Idle = false
	for i, held := range p.cards {
		c := &f.Cards[i]
		c.Fraction = int16(max(int64(c.Fraction)-held.fraction, -1))
		c.Shares = int16(max(int64(c.Shares)-held.shares, -1))
		c.Streams = int32(max(int64(c.Streams)-held.streams, -1))
		c.Latency = held.latency
		c.UsedProfiles |= held.usedProfiles
		c.UsedSlices |= held.usedSlices
	}
	return f
}

// MakeRoomFor enlarges what is free just enough to admit some holds together.
func (f *Free) MakeRoomFor(n *Node, holds []*api.Hold) {
	always := &Claim{span: Window{}.Span()}
	entries := make([]Entry, len(holds))
	for i, h := range holds {
		entries[i] = Entry{always, h}
	}
	needed := peakOf(n, entries)
	f.Amounts = f.Amounts.atLeast(needed.amounts)
	f.HeldWhole = false
	for i, card := range needed.cards {
		c := &f.Cards[i]
		c.Fraction = max(c.Fraction, int16(card.fraction))
		c.Streams = max(c.Streams, int32(card.streams))
		c.Shares = max(c.Shares, int16(card.shares))
		c.UsedProfiles &^= card.usedProfiles
		c.UsedSlices &^= card.usedSlices
		c.OutOfService = n.isOutOfService(n.Cards[i])
	}
}

// LimitTo reduces what is free to no more than some holds take together.
func (f *Free) LimitTo(n *Node, holds []*api.Hold) {
	held := Free{Cards: make([]CardSpace, len(f.Cards))}
	held.MakeRoomFor(n, holds)
	f.Idle = false
	f.Amounts = f.Amounts.atMost(held.Amounts)
	for i, limit := range held.Cards {
		c := &f.Cards[i]
		c.Fraction = min(c.Fraction, limit.Fraction)
		c.Streams = min(c.Streams, limit.Streams)
		c.Shares = min(c.Shares, limit.Shares)
	}
}
