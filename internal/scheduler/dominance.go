package scheduler

import "slices"

// undominated drops each host that at least so many others could stand in for.
// A layout opens no more machines than that, so it can always do without it.
func (d *domain) undominated(enough int) []*host {
	sorts := d.sortsOfShape()
	var hosts, rivals []*host
	var standIns []int // how many hosts each rival counts for
	for _, h := range d.hosts {
		if h.kept || len(h.candidates) > 1 {
			hosts = append(hosts, h)
			continue
		}
		better, twin := 0, -1
		for i := 0; i < len(rivals) && better < enough && d.steps.spend(1); i++ {
			if d.dominates(rivals[i], h, sorts) {
				if better += standIns[i]; d.dominates(h, rivals[i], sorts) {
					twin = i
				}
			}
		}
		switch {
		case better >= enough:
		case twin >= 0:
			hosts, standIns[twin] = append(hosts, h), standIns[twin]+1
		default:
			hosts, rivals, standIns = append(hosts, h), append(rivals, h), append(standIns, 1)
		}
	}
	return hosts
}

// sortsOfShape has one shape for each set of sites that the shapes allow.
func (d *domain) sortsOfShape() []*shape {
	type sort struct {
		filter *filter
		bundle int
	}
	seen := map[sort]bool{}
	return slices.DeleteFunc(slices.Clone(d.shapes), func(sh *shape) bool {
		key := sort{sh.filter, sh.Bundle}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// dominates reports whether any parts that host b could take, host a could take
// at the same cost in quota. Both have one site.
func (d *domain) dominates(a, b *host, sorts []*shape) bool {
	if !a.offer.covers(b.offer) {
		return false
	}
	x, y := a.candidates[0].site, b.candidates[0].site
	if x.build != y.build || !d.steps.spend(stepsToVisit*len(sorts)+len(x.cards)) || (d.shapes[0].Whole && y.room.grantsWhole() && !x.room.grantsWhole()) {
		return false
	}
	return cardsCover(x, y) && !slices.ContainsFunc(sorts, func(sh *shape) bool { return sh.allows(y) && !sh.allows(x) })
}

// cardsCover pairs each card of b with one of a that has as much room, for sites
// of one build. It may miss a pairing, which costs steps and no placement.
func cardsCover(a, b *site) bool {
	var paired [256]bool
	for _, bank := range b.banks {
		for i := bank.first; i < bank.end; i++ {
			best := -1
			for j := bank.first; j < bank.end; j++ {
				if !paired[j] && a.room.cards[j].covers(b.room.cards[i]) && a.cards[j].Shares == b.cards[i].Shares &&
					(best < 0 || a.room.cards[j].free < a.room.cards[best].free) {
					best = j
				}
			}
			if best < 0 {
				return false
			}
			paired[best] = true
		}
	}
	return true
}
