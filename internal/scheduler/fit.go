package scheduler

import (
	"cmp"
	"slices"
)

// bin is a site whose room a search may change.
type bin struct {
	site *site
	room room
}

func binOf(s *site) *bin { return &bin{s, s.room.clone()} }

// seat is where one part goes.
type seat struct {
	shape  *shape
	site   *site
	pieces []piece // need by need
}

// fitter seats one part at a time in a bin, within a quota.
type fitter struct {
	quota allowance
	steps *budget
	// favour, if set, lowers the rank of pieces.
	favour func(piece) int64
	// offers and taken are stacks, on which each part being seated has a stretch.
	offers, taken []piece
}

// fitting is one part being seated.
type fitting struct {
	*bin
	shape  *shape
	first  int // of its pieces in fitter.taken
	accept func([]piece) bool
}

// each seats a part in every way that matters, the preferred first, until one is
// accepted. That way stays taken from the bin and the quota; all others are undone.
func (f *fitter) each(b *bin, sh *shape, accept func([]piece) bool) bool {
	if !f.steps.spend(1) || !b.room.covers(sh.takes) || !f.steps.spend(stepsToSeat+len(b.room.cards)*len(sh.needs)/2) {
		return false
	}
	job := fitting{b, sh, len(f.taken), accept}
	before := b.room
	if sh.Whole {
		if !b.room.grantsWhole() {
			return false
		}
		b.room = b.room.clone()
		b.room.takeWhole()
	} else {
		b.room.amounts, b.room.idle = b.room.minus(sh.takes), false
	}
	if f.meet(&job, 0) {
		return true
	}
	b.room = before
	return false
}

// take seats a part in the preferred way.
func (f *fitter) take(b *bin, sh *shape) (taken seat, ok bool) {
	ok = f.each(b, sh, func(pieces []piece) bool {
		taken = seat{sh, b.site, slices.Clone(pieces)}
		return true
	})
	return taken, ok
}

// fits reports whether a part could be seated, and changes nothing.
func (f *fitter) fits(s *site, r *room, sh *shape) bool {
	if !f.steps.spend(1) || !r.covers(sh.takes) || !f.steps.spend(stepsToVisit+len(r.cards)*len(sh.needs)/2) || sh.copies(s.machine, r) == 0 {
		return false
	}
	if len(sh.needs) <= 1 && !f.quota.bounded() {
		return true
	}
	quota := f.quota
	_, ok := f.take(&bin{s, r.clone()}, sh)
	f.quota = quota
	return ok
}

// meet chooses a bank for each of the part's needs from the at-th on.
func (f *fitter) meet(job *fitting, at int) bool {
	if at == len(job.shape.needs) {
		return f.pay(job)
	}
	n, m := job.shape.needs[at], job.site.machine
	for i := range m.banks {
		b := &m.banks[i]
		if !n.servedBy(b.kind) || !f.quota.affords(b, n) {
			continue
		}
		if _, forOne := n.supply(&job.room, b); forOne < int64(n.pieces) {
			continue
		}
		first := len(f.offers)
		f.offers = n.offers(f.offers, m, &job.room, b)
		met := f.choose(job, at, f.ranked(f.offers[first:]), n.pieces)
		if f.offers = f.offers[:first]; met {
			return true
		}
	}
	return false
}

func (f *fitter) ranked(offers []piece) []piece {
	f.steps.spend(3 * len(offers))
	for i := 0; f.favour != nil && i < len(offers); i++ {
		offers[i].rank -= f.favour(offers[i])
	}
	slices.SortStableFunc(offers, func(a, b piece) int { return cmp.Compare(a.rank, b.rank) })
	return offers
}

// choose takes so many of the offers, in each combination that leaves a different room.
func (f *fitter) choose(job *fitting, at int, offers []piece, wanted int) bool {
	if wanted == 0 {
		return f.meet(job, at+1)
	}
	cards := job.room.cards
	for i := 0; i+wanted <= len(offers) && f.steps.spend(2+i/2); i++ {
		p, before := offers[i], cards[offers[i].card]
		repeats := func(earlier piece) bool { return earlier.cardRoom == p.cardRoom && cards[earlier.card] == before }
		if !before.admits(p.cardRoom) || slices.ContainsFunc(offers[:i], repeats) {
			continue
		}
		cards[p.card], f.taken = before.minus(p.cardRoom), append(f.taken, p)
		met := f.choose(job, at, offers[i+1:], wanted-1)
		if f.taken = f.taken[:len(f.taken)-1]; met {
			return true
		}
		if cards[p.card] = before; job.shape.needs[at].takesWholeCards() {
			break // the first in rank are as good as any others
		}
	}
	return false
}

func (f *fitter) pay(job *fitting) bool {
	pieces, quota := f.taken[job.first:], f.quota
	if quota.bounded() {
		f.steps.spend(stepsToSeat)
		var afforded bool
		if f.quota, afforded = quota.lessSeat(seat{job.shape, job.site, pieces}); !afforded {
			f.quota = quota
			return false
		}
	}
	if job.accept(pieces) {
		return true
	}
	f.quota = quota
	return false
}
