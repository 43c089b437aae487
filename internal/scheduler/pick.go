package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// fewSites is how many sites are quicker to weigh one by one than from the shelves.
const fewSites = 128

// enoughBooked is how many gaps between bookings a large fleet compares.
const enoughBooked = 8

// load is parts that are to go to one site.
type load struct {
	shapes []*shape
	counts []int
	takes  amounts
	cards  int64
}

func (l *load) add(sh *shape, count int) {
	if last := len(l.shapes) - 1; last >= 0 && l.shapes[last] == sh {
		l.counts[last] += count
	} else {
		l.shapes, l.counts = append(l.shapes, sh), append(l.counts, count)
	}
	for range count {
		l.takes, l.cards = l.takes.plus(sh.takes), l.cards+sh.cards
	}
}

func (l *load) mindsLatency() bool {
	return slices.ContainsFunc(l.shapes, func(sh *shape) bool {
		return slices.ContainsFunc(sh.needs, func(n *need) bool { return n.LatencyMicros > 0 })
	})
}

// score is how good a site is for a load: the less, the better.
type score struct {
	latency int64 // on the cards chosen, for parts that mind it
	cost    int64 // what the packing policy makes of the change
	site    *site
}

func (a score) beats(b score) bool {
	switch {
	case b.site == nil:
		return true
	case a.latency != b.latency:
		return a.latency < b.latency
	case a.cost != b.cost:
		return a.cost < b.cost
	default:
		return cmp.Or(cmp.Compare(a.site.room.freeCards(), b.site.room.freeCards()), lessLeft(a.site, b.site)) < 0
	}
}

// lessLeft orders sites that have as much free of their cards: the fuller first, then
// one that is booked at another time, which leaves the other free for longer, then by name.
func lessLeft(a, b *site) int {
	if order := cmp.Or(falseFirst(a.room.idle, b.room.idle), cmp.Compare(a.room.millis, b.room.millis), cmp.Compare(a.room.memory, b.room.memory),
		falseFirst(b.booked, a.booked)); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.Name, b.Name), a.bundleIndex()-b.bundleIndex())
}

// picker finds the site on which a load does the least harm.
type picker struct {
	fitter
	*problem
	load *load
	// avoid has the machines that are spoken for.
	avoid map[*machine]bool

	bin    bin // reused from site to site, as are trial and pieces
	trial  []seat
	pieces []piece

	best  score
	seats []seat
}

func (p *problem) picker(l *load, avoid map[*machine]bool) *picker {
	return &picker{fitter: p.fitter(), problem: p, load: l, avoid: avoid}
}

// weighLikely weighs a sample from the shelves if they serve, and reports whether they do.
// The shelves have what is free at all times, which is free in any window. So unless
// there are shields, only the best site need be seen through the lens.
func (k *picker) weighLikely() bool {
	if k.shelves == nil || k.load.mindsLatency() {
		return false
	}
	if before := k.best.site; k.lens.shields != nil {
		k.shelves.sample(k.load, func(s *site) bool { return k.weigh(k.lens.view(s)) })
	} else if k.shelves.sample(k.load, k.weigh); k.best.site != before {
		k.reweigh(k.lens.view(k.best.site))
	}
	if k.fitter.steps.spent() {
		k.seats = nil // the best of only some shelves would depend on their order
	}
	return true
}

// reweigh seats the load again on the best site, now known to have more room.
func (k *picker) reweigh(s *site) {
	if best := k.best; s != best.site {
		if k.best = (score{}); !k.weigh(s) {
			k.best = best
		}
	}
}

func (k *picker) weighAll(sites []*site) {
	booked := 0
	for _, s := range sites {
		if k.hasty {
			s = k.lens.view(s)
		}
		if !k.weigh(s) {
			continue
		}
		if booked += int(one(s.booked)); k.anyWill || (k.hasty && booked == enoughBooked) {
			return
		}
	}
}

// weigh scores a site, and reports whether the load fits there. A lone part is
// tried in every way, and so never missed; several are seated as they come.
func (k *picker) weigh(s *site) bool {
	if !k.fitter.steps.spend(2) || !s.room.covers(k.load.takes) || k.avoid[s.machine] || !k.mayFit(s) {
		return false
	}
	k.bin = bin{s, room{s.room.amounts, s.room.idle, s.room.taken, append(k.bin.room.cards[:0], s.room.cards...)}}
	k.fitter.quota, k.trial, k.pieces = k.problem.quota, k.trial[:0], k.pieces[:0]
	before := k.policy.cost(s.machine, &s.room)
	if lead := k.load.shapes[0]; len(k.load.shapes) == 1 && k.load.counts[0] == 1 {
		return k.weighLone(lead, before)
	}
	for i, sh := range k.load.shapes {
		for range k.load.counts[i] {
			if !k.each(&k.bin, sh, func(pieces []piece) bool { k.note(sh, pieces); return true }) {
				return false
			}
		}
	}
	k.consider(before)
	return true
}

func (k *picker) mayFit(s *site) bool {
	if s.room.freeCards() < k.load.cards {
		return false
	}
	for i, sh := range k.load.shapes {
		if !k.fitter.steps.spend(stepsToVisit) || sh.copies(s.machine, &s.room) < int64(k.load.counts[i]) || !sh.allows(s) {
			return false
		}
	}
	return true
}

// weighLone compares every card for a fraction. Of other needs, the preferred way is best.
func (k *picker) weighLone(sh *shape, before int64) (fits bool) {
	compare := len(sh.needs) == 1 && sh.needs[0].Kind == demand.Fraction
	k.each(&k.bin, sh, func(pieces []piece) bool {
		fits, k.trial, k.pieces = true, k.trial[:0], k.pieces[:0]
		k.note(sh, pieces)
		k.consider(before)
		return !compare
	})
	return fits
}

func (k *picker) note(sh *shape, pieces []piece) {
	k.pieces = append(k.pieces, pieces...)
	k.trial = append(k.trial, seat{sh, k.bin.site, k.pieces[len(k.pieces)-len(pieces):]})
}

// consider keeps the trial if it is the best so far.
func (k *picker) consider(before int64) {
	k.fitter.steps.spend(stepsToSeat)
	s := k.bin.site
	trial := score{site: s}
	if !k.bin.room.taken {
		trial.cost = k.policy.cost(s.machine, &k.bin.room) - before
	}
	for _, p := range k.pieces {
		trial.latency = sum(trial.latency, one(p.latency > 0)*s.room.cards[p.card].latency)
	}
	if !trial.beats(k.best) {
		return
	}
	k.best, k.seats = trial, k.seats[:0]
	for _, tried := range k.trial {
		k.seats = append(k.seats, seat{tried.shape, s, slices.Clone(tried.pieces)})
	}
}
