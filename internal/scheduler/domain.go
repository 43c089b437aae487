package scheduler

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// domain is sites that may hold a claim between them: all that can serve it or,
// under colocate_by, those with one value.
type domain struct {
	*problem
	gauge *gauge
	value string
	// hosts are in the order in which the strategy would fill them.
	hosts      []*host
	candidates []candidate // of all the hosts
	supply     bulk
	// ideal bounds the machines that any layout opens: from above under SPREAD, else from below.
	ideal int
}

// host is one machine's sites that can take some part.
type host struct {
	candidates []candidate
	offer      bulk
	share      float64
	freeCards  int64
	freeMillis int64
	position   int // in name order
	kept       bool
}

type candidate struct {
	*site
	offer bulk
}

// survey sizes up sites. It returns nil if they plainly lack the room.
func (p *problem) survey(sites []*site, g *gauge) *domain {
	d := &domain{problem: p, gauge: g, candidates: make([]candidate, 0, len(sites))}
	f := p.fitter()
	for _, s := range sites {
		if p.steps.spend(stepsToVisit) && !p.barredByKept(s) && d.takesSome(&f, s) {
			d.candidates = append(d.candidates, candidate{s, g.offer(s)})
		}
	}
	hosts := make([]host, 0, len(d.candidates))
	for run := range runs(d.candidates, func(a, b candidate) bool { return sameMachine(a.site, b.site) }) {
		hosts = append(hosts, d.newHost(run))
		d.hosts, d.supply = append(d.hosts, &hosts[len(hosts)-1]), d.supply.plus(hosts[len(hosts)-1].offer)
	}
	if !d.supply.covers(&g.wanted) || !p.steps.spend(len(hosts)*stepsToVisit*2) {
		return nil
	}
	slices.SortFunc(d.hosts, d.fillFirst)
	d.ideal = d.fewestHosts()
	if p.strategy == demand.Spread {
		d.ideal = min(len(d.hosts), countParts(p.shapes))
	}
	return d
}

// barredByKept reports whether a strict strategy closes a site, given where the claim already is.
func (p *problem) barredByKept(s *site) bool {
	if len(p.kept) == 0 {
		return false
	}
	return (p.strategy == demand.StrictSpread && p.kept[s.machine]) || (p.strategy == demand.StrictPack && !p.kept[s.machine])
}

// takesSome looks at the smallest shapes first, which are the likeliest to fit.
func (p *problem) takesSome(f *fitter, s *site) bool {
	for _, sh := range slices.Backward(p.shapes) {
		if f.fits(s, &s.room, sh) && sh.allows(s) {
			return true
		}
	}
	return false
}

func (d *domain) newHost(candidates []candidate) host {
	h := host{candidates: candidates, kept: d.kept[candidates[0].machine], position: len(d.hosts)}
	for _, c := range candidates {
		h.offer, h.freeCards, h.freeMillis = h.offer.plus(c.offer), h.freeCards+c.room.freeCards(), h.freeMillis+c.room.millis
	}
	h.share = d.gauge.share(h.offer)
	return h
}

// fillFirst puts the claim's own machines first. To pack, it then takes those with
// the most room for the claim; otherwise, and among equals, the fullest.
func (d *domain) fillFirst(a, b *host) int {
	switch {
	case a.kept != b.kept:
		return falseFirst(b.kept, a.kept)
	case a.share != b.share && d.packs():
		return cmp.Compare(b.share, a.share)
	case a.freeCards != b.freeCards:
		return cmp.Compare(a.freeCards, b.freeCards)
	default:
		return cmp.Or(cmp.Compare(a.freeMillis, b.freeMillis), a.position-b.position)
	}
}

// roomiestFirst puts the claim's own machines first, then those with the most room.
func roomiestFirst(a, b *host) int {
	switch {
	case a.kept != b.kept:
		return falseFirst(b.kept, a.kept)
	case a.share != b.share:
		return cmp.Compare(b.share, a.share)
	case a.freeCards != b.freeCards:
		return cmp.Compare(b.freeCards, a.freeCards)
	default:
		return cmp.Or(cmp.Compare(b.freeMillis, a.freeMillis), a.position-b.position)
	}
}

// fewestHosts is how many more machines the claim needs, were all as large as the largest.
func (d *domain) fewestHosts() int {
	var fewest int64
	for i, wanted := range d.gauge.wanted {
		var largest int64 = 1
		for _, h := range d.hosts {
			if h.kept {
				wanted -= min(h.offer[i], wanted)
			} else {
				largest = max(largest, h.offer[i])
			}
		}
		fewest = max(fewest, wanted/largest+one(wanted%largest > 0))
	}
	return int(fewest)
}

// eachShapeFits reports whether there is room for the parts of each shape by themselves.
func (d *domain) eachShapeFits() bool {
	f := d.fitter()
	return !slices.ContainsFunc(d.shapes, func(sh *shape) bool {
		wanted := int64(len(sh.parts))
		for i := 0; i < len(d.candidates) && wanted > 0; i++ {
			if c := d.candidates[i]; f.fits(c.site, &c.room, sh) && sh.allows(c.site) {
				wanted -= sh.copies(c.machine, &c.room)
			}
		}
		return wanted > 0
	})
}

// rules bounds how many machines a layout opens.
type rules struct {
	fewest, most int
}

func (d *domain) rules() rules {
	parts := countParts(d.shapes)
	switch d.strategy {
	case demand.StrictPack:
		return rules{0, int(one(len(d.kept) == 0))}
	case demand.StrictSpread:
		return rules{parts, parts}
	default:
		return rules{0, parts}
	}
}

func (d *domain) rulesToBeat(opened int) rules {
	if d.strategy == demand.Spread {
		return rules{opened + 1, countParts(d.shapes)}
	}
	return rules{0, opened - 1}
}
