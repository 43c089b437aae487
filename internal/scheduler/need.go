package scheduler

import (
	"cmp"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// need is a device need as a number of pieces, all from one bank.
type need struct {
	demand.DeviceNeed
	pieces int
	// size is that of one piece, in ten-thousandths. It is 0 for a share, whose
	// size depends on its card.
	size    int64
	profile int // of a MIG partition, among those of the model
	served  []servedKind
}

// servedKind remembers a match, which may take a regular expression.
type servedKind struct {
	kind   unique.Handle[kind]
	served bool
}

func newNeeds(devices []demand.DeviceNeed) []*need {
	needs := make([]*need, len(devices))
	for i, d := range devices {
		needs[i] = newNeed(d)
	}
	return needs
}

func newNeed(d demand.DeviceNeed) *need {
	n := &need{DeviceNeed: d, pieces: max(d.Count, 1), size: api.WholeCard, profile: -1}
	switch d.Kind {
	case demand.Fraction:
		n.size = d.Fraction
	case demand.Share:
		n.size = 0
	case demand.MIG:
		if geometry := catalog.MIG(d.Model.Name); geometry != nil && geometry.Profile(d.Partition) != nil {
			n.profile = profileIndex(geometry, d.Partition)
			n.size = int64(partitionAt(geometry, n.profile, 0).free)
		}
	}
	return n
}

func (n *need) amount() int64 { return int64(n.pieces) * n.size }

// takesWholeCards reports whether each piece is a card to itself.
func (n *need) takesWholeCards() bool {
	return n.Kind == demand.Cards || n.Kind == demand.Chips || n.Kind == demand.Slice
}

func (n *need) servedBy(handle unique.Handle[kind]) bool {
	for _, known := range n.served {
		if known.kind == handle {
			return known.served
		}
	}
	k := handle.Value()
	served := n.suitsMode(k) && n.suitsModel(k)
	const mostRemembered = 64
	if len(n.served) < mostRemembered {
		n.served = append(n.served, servedKind{handle, served})
	}
	return served
}

func (n *need) suitsModel(k kind) bool {
	return slices.Contains(n.Classes, k.class) && n.Model.Matches(k.model)
}

func (n *need) suitsMode(k kind) bool {
	switch n.Kind {
	case demand.MIG:
		return k.mode == modeMIG && n.profile >= 0
	case demand.Share:
		return k.mode == modeShares
	case demand.Chips:
		return k.mode == modeChips
	case demand.Slice:
		return k.mode == modeChips && k.partition == n.Partition
	default:
		return k.mode == modePlain && k.partition == n.Partition
	}
}

// piecesOn is how many of the need's pieces one card has room for.
func (n *need) piecesOn(c cardRoom, b *bank) int64 {
	switch {
	case c.drained || int64(c.free) < n.size || int64(c.streams) < n.Streams:
		return 0
	case n.Kind == demand.Fraction:
		return min(int64(c.free)/n.size, quotient(int64(c.streams), n.Streams))
	case n.Kind == demand.Share:
		return int64(c.shares)
	case n.Kind != demand.MIG:
		return 1
	}
	var open int64
	profile := &b.geometry.Profiles[n.profile]
	for _, start := range profile.Starts {
		open += one(c.admits(partitionAt(b.geometry, n.profile, start)))
	}
	return min(open, int64(profile.Max))
}

// supply counts the pieces that a bank has room for, and those that one part could get.
func (n *need) supply(r *room, b *bank) (all, forOne int64) {
	for _, c := range r.cards[b.first:b.end] {
		pieces := n.piecesOn(c, b)
		all, forOne = all+pieces, forOne+min(pieces, 1)
	}
	if n.Kind == demand.MIG {
		return all, all
	}
	return all, forOne
}

// copies is how many times a room can meet the need, at most.
func (n *need) copies(m *machine, r *room) int64 {
	var copies int64
	for i := range m.banks {
		if b := &m.banks[i]; n.servedBy(b.kind) {
			if all, forOne := n.supply(r, b); forOne >= int64(n.pieces) {
				copies += all / int64(n.pieces)
			}
		}
	}
	return copies
}

// offers appends each piece that the need could take from a bank, ranked.
//
// Whole cards go by their stream budget, the smallest first, which can cost no
// later part anything. A fraction goes to the fullest card, a share to the
// emptiest, and a partition to where it closes the fewest other positions.
func (n *need) offers(pieces []piece, m *machine, r *room, b *bank) []piece {
	for i := b.first; i < b.end; i++ {
		c := r.cards[i]
		if n.piecesOn(c, b) == 0 {
			continue
		}
		p := piece{card: i, rank: int64(c.streams), cardRoom: cardRoom{free: int16(n.size), streams: int32(n.Streams), latency: n.LatencyMicros}}
		switch n.Kind {
		case demand.MIG:
			pieces = n.partitions(pieces, i, c, b.geometry)
			continue
		case demand.Share:
			p.free, p.shares, p.rank = int16(api.WholeCard/m.cards[i].Shares), 1, -int64(c.shares)
		case demand.Fraction:
			p.rank = min(n.waits(c), 1<<40)<<16 + int64(c.free)
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// waits is the work already on a card, if the need minds it.
func (n *need) waits(c cardRoom) int64 { return one(n.LatencyMicros > 0) * c.latency }

func (n *need) partitions(pieces []piece, card int, c cardRoom, geometry *catalog.MIGCard) []piece {
	open, first := openPositions(geometry, c), len(pieces)
	for _, start := range slices.Backward(geometry.Profiles[n.profile].Starts) {
		if p := partitionAt(geometry, n.profile, start); c.admits(p) {
			closed := open - openPositions(geometry, c.minus(p))
			pieces = append(pieces, piece{card: card, start: start, rank: closed<<16 + int64(c.free), cardRoom: p})
		}
	}
	if own := pieces[first:]; n.pieces > 1 {
		// A card's offers stay together, so that it fills before another is cut.
		slices.SortStableFunc(own, func(a, b piece) int { return cmp.Compare(a.rank, b.rank) })
		for i := range own {
			own[i].rank = own[0].rank
		}
	}
	return pieces
}

// deviceHold translates a piece into the ledger's terms.
func (n *need) deviceHold(m *machine, p piece) api.DeviceHold {
	d := api.DeviceHold{
		Class: m.cards[p.card].Class, Index: m.cards[p.card].Index, Fraction: int64(p.free),
		Shared: p.shares > 0, Streams: int64(p.streams), LatencyMicros: p.latency,
	}
	if n.Kind == demand.MIG {
		d.Profile, d.Start = n.Partition, p.start
	}
	return d
}
