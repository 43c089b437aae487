package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
)

// room is what is free on a site.
type room struct {
	amounts
	idle  bool       // nothing is held
	taken bool       // the machine is held whole
	cards []cardRoom // as the machine orders them
}

// amounts is what a room offers, or a shape takes, besides cards.
type amounts struct {
	millis int64 // whether pinned or shared
	cores  int64 // exclusive ones
	memory int64
	disk   int64
}

func (a amounts) covers(b amounts) bool {
	return a.millis >= b.millis && a.memory >= b.memory && a.cores >= b.cores && a.disk >= b.disk
}

func (a amounts) plus(b amounts) amounts {
	return amounts{a.millis + b.millis, a.cores + b.cores, a.memory + b.memory, a.disk + b.disk}
}

func (a amounts) minus(b amounts) amounts {
	return amounts{a.millis - b.millis, a.cores - b.cores, a.memory - b.memory, a.disk - b.disk}
}

func amountsOf(h *api.Hold) amounts {
	return amounts{h.CPUMillis, int64(len(h.Cores)), h.MemoryBytes, h.DiskBytes}
}

// cardRoom is what is free on one card.
type cardRoom struct {
	latency int64 // in microseconds, of the work that the card has
	streams int32
	free    int16  // in ten-thousandths
	shares  int16  // left
	spent   uint16 // a bit for each MIG profile that comes once a card, and has come
	covered uint8  // a bit for each MIG memory slice in use
	drained bool
}

// piece is what one part takes of one card.
type piece struct {
	card  int // the position on the machine
	start int // of a MIG partition
	cardRoom
}

func (c cardRoom) minus(p cardRoom) cardRoom {
	return cardRoom{
		latency: c.latency + p.latency, streams: c.streams - p.streams, free: c.free - p.free, shares: c.shares - p.shares,
		spent: c.spent | p.spent, covered: c.covered | p.covered, drained: c.drained,
	}
}

// admits reports whether the card has room for a piece, drained or not.
func (c cardRoom) admits(p cardRoom) bool {
	return c.free >= p.free && c.streams >= p.streams && c.shares >= p.shares && c.covered&p.covered == 0 && c.spent&p.spent == 0
}

func emptyRoom(m *machine) room {
	cores := int64(len(m.Cores))
	r := room{amounts: amounts{cores * 1000, cores, m.MemoryBytes, m.DiskBytes}, idle: true, cards: make([]cardRoom, len(m.cards))}
	for i, card := range m.cards {
		r.cards[i] = cardRoom{free: api.WholeCard, streams: int32(card.Streams), shares: int16(card.Shares), drained: card.Drained}
	}
	return r
}

// bundleRoom is the room inside a group's hold, with nothing carved from it.
func bundleRoom(m *machine, h *api.Hold) room {
	r := room{amounts: amountsOf(h), idle: true, cards: make([]cardRoom, len(m.cards))}
	for _, d := range h.Devices {
		if i := m.cardAt(d); i >= 0 {
			r.cards[i].free += int16(d.Fraction)
			r.cards[i].streams += int32(d.Streams)
			r.cards[i].drained = m.cards[i].Drained
		}
	}
	return r
}

func (r room) clone() room {
	r.cards = slices.Clone(r.cards)
	return r
}

// subtract takes a hold out of the room.
func (r *room) subtract(m *machine, h *api.Hold) {
	r.idle = false
	if h.Whole || r.taken {
		r.takeWhole()
		return
	}
	r.amounts = r.minus(amountsOf(h))
	for _, d := range h.Devices {
		if p, found := pieceOf(m, d); found {
			r.cards[p.card] = r.cards[p.card].minus(p.cardRoom)
		}
	}
}

func (r *room) takeWhole() {
	r.amounts, r.idle, r.taken = amounts{}, false, true
	clear(r.cards)
}

func (r *room) hasDrainedCard() bool {
	return slices.ContainsFunc(r.cards, func(c cardRoom) bool { return c.drained })
}

// pieceOf translates from the ledger's terms.
func pieceOf(m *machine, d api.DeviceHold) (piece, bool) {
	p := piece{card: m.cardAt(d), start: d.Start}
	if p.card < 0 {
		return p, false
	}
	if geometry := m.bankAt(p.card).geometry; geometry != nil {
		if profile := profileIndex(geometry, d.Profile); profile >= 0 {
			p.cardRoom = partitionAt(geometry, profile, d.Start)
		}
	}
	p.free, p.streams, p.latency = int16(d.Fraction), int32(d.Streams), d.LatencyMicros
	if d.Shared {
		p.shares = 1
	}
	return p, true
}

func profileIndex(geometry *catalog.MIGCard, name string) int {
	return slices.IndexFunc(geometry.Profiles, func(p catalog.MIGProfile) bool { return p.Name == name })
}

// partitionAt is what a MIG partition takes of its card. Start positions imply
// the limit on compute slices, and every limit on a profile's number but 1.
func partitionAt(geometry *catalog.MIGCard, profile, start int) cardRoom {
	p := &geometry.Profiles[profile]
	c := cardRoom{free: int16(api.WholeCard * p.Memory / geometry.MemorySlices), covered: uint8((1<<p.Memory - 1) << start)}
	if p.Max == 1 {
		c.spent = 1 << profile
	}
	return c
}
