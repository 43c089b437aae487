package scheduler

import (
	"math"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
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
	card  int   // the position on the machine
	start int   // of a MIG partition
	rank  int64 // among the offers to one need, the lowest is preferred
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

// covers reports whether any pieces that fit another card would fit this one.
func (c cardRoom) covers(other cardRoom) bool {
	return other.drained || !c.drained && c.free >= other.free && c.streams >= other.streams && c.shares >= other.shares &&
		c.covered&^other.covered == 0 && c.spent&^other.spent == 0
}

func emptyRoom(m *machine) room {
	cores := int64(len(m.Cores))
	r := room{amounts: amounts{cores * 1000, cores, m.MemoryBytes, m.DiskBytes}, idle: true, cards: make([]cardRoom, len(m.cards))}
	for i, card := range m.cards {
		r.cards[i] = cardRoom{free: api.WholeCard, streams: int32(card.Streams), shares: int16(card.Shares), drained: card.Drained}
	}
	return r
}

// heldRoom is the room inside a hold: what can be carved from it, or kept of it.
func heldRoom(m *machine, h *api.Hold) room {
	if h.Whole {
		return m.vacant.room.clone()
	}
	r := room{amounts: amountsOf(h), idle: true, cards: make([]cardRoom, len(m.cards))}
	for i := range r.cards {
		r.cards[i].covered = math.MaxUint8
	}
	for _, d := range h.Devices {
		if p, found := pieceOf(m, d); found {
			c := &r.cards[p.card]
			c.free, c.streams, c.shares = c.free+p.free, c.streams+p.streams, c.shares+p.shares
			c.covered, c.drained = c.covered&^p.covered, m.cards[p.card].Drained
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

// grantsWhole reports whether the machine can be granted whole. With a drained
// card it cannot: the card would go to someone new, or the machine come short.
func (r *room) grantsWhole() bool {
	return r.idle && !slices.ContainsFunc(r.cards, func(c cardRoom) bool { return c.drained })
}

// freeCards is all that is free of cards in service, in ten-thousandths.
func (r *room) freeCards() int64 {
	var free int64
	for _, c := range r.cards {
		if !c.drained {
			free += int64(c.free)
		}
	}
	return free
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
