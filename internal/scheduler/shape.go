package scheduler

import (
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// shape is what equal parts of a claim ask for.
type shape struct {
	demand.Part
	takes  amounts
	filter *filter
	needs  []*need
}

// need is a device need that remembers which kinds of card serve it.
type need struct {
	demand.DeviceNeed
	pieces int // how many it takes
	known  map[unique.Handle[kind]]bool
}

func newShape(p demand.Part, f *filter) *shape {
	sh := &shape{Part: p, filter: f, takes: amounts{p.CPUMillis, int64(p.ExclusiveCores()), p.MemoryBytes, p.DiskBytes}}
	for _, n := range p.Devices {
		sh.needs = append(sh.needs, &need{DeviceNeed: n, pieces: max(n.Count, 1), known: map[unique.Handle[kind]]bool{}})
	}
	return sh
}

// allows reports whether the shape may go to a site, were there room.
func (sh *shape) allows(s *site) bool {
	return !s.Drain && (s.bundle == nil || sh.Bundle == demand.AnyBundle || sh.Bundle == s.bundleIndex()) && sh.filter.matches(s.machine)
}

func (n *need) servedBy(b *bank) bool {
	served, known := n.known[b.kind]
	if !known {
		k := b.kind.Value()
		served = n.suitsMode(k) && slices.Contains(n.Classes, k.class) && n.Model.Matches(k.model)
		n.known[b.kind] = served
	}
	return served
}

func (n *need) suitsMode(k kind) bool {
	switch n.Kind {
	case demand.MIG:
		return k.mode == modeMIG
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

// offers appends each piece that the need could take from a bank.
func (n *need) offers(pieces []piece, m *machine, r *room, b *bank) []piece {
	offer := func(p piece) {
		if c := r.cards[p.card]; !c.drained && c.admits(p.cardRoom) {
			pieces = append(pieces, p)
		}
	}
	for i := b.first; i < b.end; i++ {
		switch n.Kind {
		case demand.MIG:
			if profile := profileIndex(b.geometry, n.Partition); profile >= 0 {
				for _, start := range slices.Backward(b.geometry.Profiles[profile].Starts) {
					offer(piece{i, start, partitionAt(b.geometry, profile, start)})
				}
			}
		case demand.Share:
			offer(piece{card: i, cardRoom: cardRoom{free: int16(api.WholeCard / m.cards[i].Shares), shares: 1}})
		case demand.Fraction:
			offer(piece{card: i, cardRoom: cardRoom{free: int16(n.Fraction), streams: int32(n.Streams), latency: n.LatencyMicros}})
		default:
			offer(piece{card: i, cardRoom: cardRoom{free: api.WholeCard, streams: int32(n.Streams), latency: n.LatencyMicros}})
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
