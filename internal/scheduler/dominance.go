package scheduler

import (
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// mostRivals bounds the hosts with which each is compared.
const mostRivals = 64

// rival is a host that has been kept, and how many like it.
type rival struct {
	*host
	count int
}

// undominated lists the hosts, the roomiest first, but for each that at least so
// many others could stand in for. A layout opens no more machines than that, so it
// can always do without those.
func (d *domain) undominated(enough int) []*host {
	sorts, rivals := d.sortsOfShape(), map[unique.Handle[string]][]rival{}
	d.steps.spend(len(d.hosts) * stepsToVisit * 2)
	return slices.DeleteFunc(slices.SortedFunc(slices.Values(d.hosts), roomiestFirst), func(h *host) bool {
		if h.kept || len(h.candidates) > 1 {
			return false
		}
		build := h.candidates[0].build
		better, alike := 0, rivals[build]
		for i := 0; i < min(len(alike), mostRivals) && d.steps.spend(1); i++ {
			if !d.dominates(alike[i].host, h, sorts) {
				continue
			}
			if better += alike[i].count; better >= enough {
				return true
			}
			if d.dominates(h, alike[i].host, sorts) {
				alike[i].count++
				return false
			}
		}
		rivals[build] = append(alike, rival{h, 1})
		return false
	})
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
	if !a.offer.covers(&b.offer) {
		return false
	}
	x, y := a.candidates[0].site, b.candidates[0].site
	if x.build != y.build || !d.steps.spend(stepsToVisit*len(sorts)+len(x.cards)*len(x.cards)/2) || (d.shapes[0].Whole && y.room.grantsWhole() && !x.room.grantsWhole()) {
		return false
	}
	return cardsCover(x, y) && !slices.ContainsFunc(sorts, func(sh *shape) bool { return sh.allows(y) && !sh.allows(x) })
}

// cardsCover pairs each card of b with one of a that has as much room, for sites
// of one build. It may miss a pairing, which costs steps and no placement.
func cardsCover(a, b *site) bool {
	var paired [api.MaxDevices]bool
	for _, bank := range b.banks {
		for i := bank.first; i < bank.end; i++ {
			best := -1
			for j := bank.first; j < bank.end; j++ {
				if !paired[j] && a.room.cards[j].covers(b.room.cards[i]) && (bank.mode != modeShares || a.cards[j].Shares == b.cards[i].Shares) &&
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
