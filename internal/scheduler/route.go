package scheduler

import (
	"math/bits"
	"slices"
)

// stop is a site on the route of a search, with sums over the rest of the route.
type stop struct {
	bin
	firstOfHost, kept bool
	// choices is set where the same parts can be seated in several ways.
	choices bool
	// nextUnlike is the next stop worth filling if this one is left empty.
	nextUnlike int
	laterHosts int // that the claim is not yet on

	offer   tally
	later   tally // what all later stops offer
	gratis  tally // what those offer that open no further machine
	largest tally // the most that any further machine offers
}

// route lays out the hosts' sites in order.
func (d *domain) route(hosts []*host, sticks []*shape, wanted tally) []stop {
	choices := slices.ContainsFunc(d.shapes, func(sh *shape) bool {
		return slices.ContainsFunc(sh.needs, func(n *need) bool { return !n.takesWholeCards() })
	})
	var stops []stop
	sorts := d.sortsOfShape()
	for i, h := range hosts {
		for j, c := range h.candidates {
			next := stop{bin: *binOf(c.site), firstOfHost: j == 0, kept: h.kept, choices: choices || len(c.banks) > 1, offer: tallyOfSite(c, sticks)}
			for k, most := range wanted {
				next.offer[k] = min(next.offer[k], most)
			}
			if i+1 < len(hosts) && !h.kept && len(h.candidates) == 1 && len(hosts[i+1].candidates) == 1 && d.dominates(h, hosts[i+1], sorts) {
				next.nextUnlike = -1
			}
			stops = append(stops, next)
		}
	}
	sumBackwards(stops)
	return stops
}

func sumBackwards(stops []stop) {
	var later, kept, host, largest tally
	laterHosts := 0
	for i := range slices.Backward(stops) {
		s := &stops[i]
		s.later, s.gratis, s.largest, s.laterHosts = later, kept.plus(&host), largest, laterHosts
		if s.nextUnlike < 0 {
			s.nextUnlike = stops[i+1].nextUnlike
		} else {
			s.nextUnlike = i + 1
		}
		later, host = later.plus(&s.offer), host.plus(&s.offer)
		switch {
		case !s.firstOfHost:
			continue
		case s.kept:
			kept = kept.plus(&host)
		default:
			laterHosts++
			for k := range largest {
				largest[k] = max(largest[k], host[k])
			}
		}
		host = tally{}
	}
}

func (t tally) plus(other *tally) tally {
	for i := range t {
		t[i] = sum(t[i], other[i])
	}
	return t
}

// product multiplies two amounts of 0 or more, stopping at the largest int64.
func product(a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return total{high, low}.capped()
}
