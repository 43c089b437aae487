package scheduler

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// A new hold is the same throughout its window, so it fits beside others exactly if
// it fits beside the most that they hold of each amount at any one instant, and takes
// no core or MIG position that any of them has. Entries that all overlap a window
// reach their peak inside it, so a site need only forget the others.

// peak is the most that some entries hold of a machine.
type peak struct {
	amounts
	whole bool
	cards []cardPeak
}

type cardPeak struct {
	fraction, streams, shares, latency int64
	spent                              uint16
	covered                            uint8
}

func peakOf(m *machine, entries []entry) peak {
	most, held := peak{cards: make([]cardPeak, len(m.cards))}, peak{cards: make([]cardPeak, len(m.cards))}
	for e, sign := range comingAndGoing(entries) {
		h := e.hold
		held.amounts = held.plus(amounts{millis: sign * h.CPUMillis, memory: sign * h.MemoryBytes, disk: sign * h.DiskBytes})
		most.amounts, most.whole = most.atLeast(held.amounts), most.whole || h.Whole
		for _, d := range h.Devices {
			if p, found := pieceOf(m, d); found {
				held.cards[p.card].add(p.cardRoom, sign)
				most.cards[p.card].raise(held.cards[p.card])
			}
		}
	}
	most.cores = countCores(entries)
	return most
}

// countCores counts each pinned core once. A shield needs as many as it has, but any will do.
func countCores(entries []entry) int64 {
	var pinned []int
	shielded := 0
	for _, e := range entries {
		if e.isShield() {
			shielded += len(e.hold.Cores)
		} else {
			pinned = append(pinned, e.hold.Cores...)
		}
	}
	slices.Sort(pinned)
	return int64(len(slices.Compact(pinned)) + shielded)
}

func (a amounts) atLeast(b amounts) amounts {
	return amounts{max(a.millis, b.millis), max(a.cores, b.cores), max(a.memory, b.memory), max(a.disk, b.disk)}
}

// add counts a piece in or out. Its MIG position stays marked.
func (c *cardPeak) add(p cardRoom, sign int64) {
	c.fraction, c.streams, c.shares = c.fraction+sign*int64(p.free), c.streams+sign*int64(p.streams), c.shares+sign*int64(p.shares)
	c.latency, c.spent, c.covered = c.latency+sign*p.latency, c.spent|p.spent, c.covered|p.covered
}

func (c *cardPeak) raise(to cardPeak) {
	*c = cardPeak{max(c.fraction, to.fraction), max(c.streams, to.streams), max(c.shares, to.shares), max(c.latency, to.latency), to.spent, to.covered}
}

// beside is what a peak leaves of an empty room. Of a card that lacks something, -1 is left.
func (r room) beside(p peak) room {
	if r = r.clone(); p.whole {
		r.takeWhole()
		return r
	}
	r.amounts, r.idle = r.minus(p.amounts), false
	for i, held := range p.cards {
		c := &r.cards[i]
		c.free, c.shares = int16(max(int64(c.free)-held.fraction, -1)), int16(max(int64(c.shares)-held.shares, -1))
		c.streams, c.latency = int32(max(int64(c.streams)-held.streams, -1)), held.latency
		c.spent, c.covered = c.spent|held.spent, c.covered|held.covered
	}
	return r
}

// granting is the site with more held, each entry for as long as its claim lasts.
func (s *site) granting(added ...entry) *site {
	next := s.with(added...)
	next.firstEnd = never
	if len(next.entries) == 0 {
		return next
	}
	slices.SortStableFunc(next.entries, startsFirst)
	next.firstEnd, next.lastStart = slices.MinFunc(next.entries, endsFirst).claim.span.end, next.entries[len(next.entries)-1].claim.span.start
	if next.lastStart >= next.firstEnd {
		next.room = s.vacated().room.beside(peakOf(s.machine, next.entries))
	}
	return next
}

// during is the site with only what is held at some instant of a span.
func (s *site) during(w span) *site {
	switch {
	case len(s.entries) == 0 || (w.start < s.firstEnd && s.lastStart < w.end):
		return s
	case w.start < s.firstEnd:
		return s.until(w.end)
	default:
		return s.seeing(s.entriesDuring(w))
	}
}

// prefixes has at n a site as seen with only its first n entries, once that has been asked for.
type prefixes []atomic.Pointer[site]

// until is during for a span that starts before anything ends, as that of every
// lease does. Such spans see only the first so many entries, so their sites are remembered.
func (s *site) until(end int64) *site {
	if s.prefixes.Load() == nil {
		s.prefixes.CompareAndSwap(nil, new(make(prefixes, len(s.entries)+1)))
	}
	n := sort.Search(len(s.entries), func(i int) bool { return s.entries[i].claim.span.start >= end })
	known := &(*s.prefixes.Load())[n]
	if known.Load() == nil {
		seen := s.seeing(s.entries[:n])
		seen.entries = s.entries[:n:n] // copies would take memory in the square of their number
		known.Store(seen)
	}
	return known.Load()
}

// seeing is the site with only some of its entries.
func (s *site) seeing(entries []entry) *site {
	seen := s.vacated().granting(entries...)
	seen.booked = true
	return seen
}

func (s *site) entriesDuring(w span) []entry {
	entries := make([]entry, 0, min(len(s.entries), 16))
	for _, e := range s.entries {
		if e.claim.span.start >= w.end {
			break
		}
		if e.claim.span.end > w.start {
			entries = append(entries, e)
		}
	}
	return entries
}

// admits reports whether the site has room for exactly these holds, drained or not.
func (s *site) admits(holds []*api.Hold) bool {
	left, free := s.room.clone(), s.freeCores()
	isTaken := func(core int) bool { _, found := slices.BinarySearch(free, core); return !found }
	for _, h := range holds {
		if h.Whole {
			return left.idle && len(holds) == 1
		}
		if left.taken || !left.covers(amountsOf(h)) || slices.ContainsFunc(h.Cores, isTaken) {
			return false
		}
		for _, d := range h.Devices {
			if p, found := pieceOf(s.machine, d); found && !left.cards[p.card].admits(p.cardRoom) {
				return false
			}
		}
		left.subtract(s.machine, h)
	}
	return true
}
