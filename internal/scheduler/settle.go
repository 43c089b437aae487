package scheduler

import (
	"cmp"
	"slices"
	"strings"
)

const (
	mostSettled = 16   // loads of one claim
	mostWeighed = 4096 // sites, over all its loads, where the shelves do not serve
)

// settle hands a layout to the packing policy. It keeps the parts of each machine
// together, and moves them to the machine where they do the least harm, so the
// number of machines stays as the strategy made it.
func (p *problem) settle(l *layout) []seat {
	if p.anyWill || p.quota.bounded() {
		return l.seats
	}
	slices.SortStableFunc(l.seats, func(a, b seat) int { return strings.Compare(a.site.Name, b.site.Name) })
	loads := slices.Collect(runs(l.seats, func(a, b seat) bool { return sameMachine(a.site, b.site) }))
	slices.SortStableFunc(loads, func(a, b []seat) int { return cmp.Compare(cardsIn(a), cardsIn(b)) })
	inUse := map[*machine]bool{}
	for m := range p.kept {
		inUse[m] = true
	}
	for _, seats := range loads {
		inUse[seats[0].site.machine] = true
	}
	p.steps.within(settleSteps, func() {
		weighed := 0
		for _, seats := range loads[:min(len(loads), mostSettled)] {
			if !p.kept[seats[0].site.machine] && weighed < mostWeighed && !p.steps.spent() {
				weighed += l.domain.resettle(seats, inUse)
			}
		}
	})
	return l.seats
}

// resettle overwrites the seats of one machine with better ones, if it finds
// any, and says how many sites it had to go through.
func (d *domain) resettle(seats []seat, inUse map[*machine]bool) (weighed int) {
	var l load
	for _, s := range seats {
		l.add(s.shape, 1)
	}
	delete(inUse, seats[0].site.machine)
	k := d.picker(&l, inUse)
	k.weigh(seats[0].site)
	if d.colocateBy != "" || !k.weighLikely() {
		for _, c := range d.candidates {
			k.weigh(c.site)
		}
		weighed = len(d.candidates)
	}
	copy(seats, k.seats)
	inUse[seats[0].site.machine] = true
	return weighed
}

func cardsIn(seats []seat) (cards int64) {
	for _, s := range seats {
		cards += s.shape.cards
	}
	return cards
}
