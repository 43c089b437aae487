package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// firstTry seats the parts without backtracking, which nearly always works.
func (d *domain) firstTry() *layout {
	g := &greedy{fitter: d.fitter(), bins: map[*site]*bin{}}
	for _, sh := range d.shapes {
		g.waiting = append(g.waiting, &waiting{sh, len(sh.parts), bulkOf(sh)})
	}
	switch d.strategy {
	case demand.Spread, demand.StrictSpread:
		d.spread(g)
	case demand.StrictPack:
		g.fill(d.hosts[:1])
	default:
		g.fill(d.hosts)
	}
	if len(g.waiting) > 0 {
		return nil
	}
	return d.layout(g.seats)
}

// spread gives as many machines as possible one part each, then deals out the rest.
func (d *domain) spread(g *greedy) {
	fresh := slices.DeleteFunc(slices.Clone(d.hosts), func(h *host) bool { return h.kept })
	owners, matched := d.match(fresh)
	d.ideal = matched
	if d.strategy == demand.StrictSpread && matched < countParts(d.shapes) {
		d.hosts = nil // proved impossible, so nothing is left to search
		return
	}
	for i, owner := range owners {
		if owner != unowned {
			g.seat(fresh[i], g.waiting[owner])
		}
	}
	g.prune()
	if d.strategy == demand.Spread {
		g.deal(d.hosts)
	}
}

// greedy is a first try in progress.
type greedy struct {
	fitter
	bins    map[*site]*bin
	waiting []*waiting // the largest first
	seats   []seat
}

type waiting struct {
	*shape
	left int
	bulk bulk
}

// fill gives each host in turn as much as it takes, the largest parts first.
func (g *greedy) fill(hosts []*host) {
	for _, h := range hosts {
		if len(g.waiting) == 0 || g.steps.spent() {
			return
		}
		seated := len(g.seats)
		for _, c := range h.candidates {
			g.fillSite(c)
		}
		if len(g.seats) > seated {
			g.prune()
		}
	}
}

func (g *greedy) fillSite(c candidate) {
	b, left := binOf(c.site), c.offer
	g.steps.spend(stepsToVisit + len(g.waiting)/2)
	for _, w := range g.waiting {
		for left.covers(&w.bulk) && w.left > 0 && g.seatIn(b, w) {
			left = left.minus(&w.bulk)
		}
	}
}

// deal goes round the hosts, giving each one part, until none takes any.
func (g *greedy) deal(hosts []*host) {
	hosts = slices.Clone(hosts)
	for len(hosts) > 0 && len(g.waiting) > 0 {
		hosts = slices.DeleteFunc(hosts, func(h *host) bool {
			defer g.prune()
			return !slices.ContainsFunc(g.waiting, func(w *waiting) bool { return g.seat(h, w) })
		})
	}
}

func (g *greedy) seat(h *host, w *waiting) bool {
	return slices.ContainsFunc(h.candidates, func(c candidate) bool {
		if g.bins[c.site] == nil {
			g.bins[c.site] = binOf(c.site)
		}
		return g.seatIn(g.bins[c.site], w)
	})
}

func (g *greedy) seatIn(b *bin, w *waiting) bool {
	if !g.steps.spend(1) || !b.room.covers(w.takes) || !w.allows(b.site) {
		return false
	}
	s, ok := g.take(b, w.shape)
	if ok {
		g.seats, w.left = append(g.seats, s), w.left-1
	}
	return ok
}

func (g *greedy) prune() {
	g.waiting = slices.DeleteFunc(g.waiting, func(w *waiting) bool { return w.left == 0 })
}
