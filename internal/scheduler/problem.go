package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// problem is parts that need seats, and the sites that they may have.
type problem struct {
	shapes   []*shape
	sites    []*site // by name, then bundle
	strategy demand.Strategy
	// kept has the machines on which other parts of the claim already are, and
	// values the values of colocateBy that those leave open, or nil for any.
	kept       map[*machine]bool
	colocateBy string
	values     []string
	quota      allowance

	policy  *policy
	shelves shelves // nil unless sites are all the fleet's, as they are
	lens    *lens   // through which to see a site from the shelves
	// hasty is set if the sites are not yet seen through the lens. Only one site is then looked for, and failing proves nothing.
	hasty bool
	// anyWill is set when the question is whether the parts fit, not where they should go.
	anyWill bool
	steps   *budget
}

func (p *problem) fitter() fitter { return fitter{quota: p.quota, steps: p.steps} }

func (p *problem) packs() bool { return p.strategy == demand.Pack || p.strategy == demand.StrictPack }

// seatAll finds a seat for every part, or returns nil: as proof that there are
// none, unless the steps have run out.
func (p *problem) seatAll() []seat {
	if len(p.shapes) == 0 {
		return []seat{}
	}
	if seats, decided := p.onOneSite(); decided || p.hasty {
		return seats
	}
	var best *layout
	domains := p.domains()
	for _, d := range domains {
		if best = p.better(best, d.firstTry()); p.unbeatable(best, domains) {
			return p.settle(best)
		}
	}
	for _, d := range domains {
		if best == nil && d.eachShapeFits() {
			best = d.search(d.rules())
		}
	}
	if best == nil {
		return nil
	}
	return p.settle(p.improve(best, domains))
}

// onOneSite decides a lone part, and is the quick way for a gang that one
// machine can take, without a survey of the fleet.
func (p *problem) onOneSite() (seats []seat, decided bool) {
	lone := countParts(p.shapes) == 1
	if len(p.kept) > 0 || p.values != nil || (!lone && !p.packs()) {
		return nil, false
	}
	var all load
	for _, sh := range p.shapes {
		all.add(sh, len(sh.parts))
	}
	k := p.picker(&all, nil)
	if sampled := k.weighLikely(); k.seats == nil && (lone || !sampled) {
		k.weighAll(p.sites)
	}
	return k.seats, lone || k.seats != nil
}

// domains sorts the sites that can serve by their value of colocateBy, the
// fullest domain first, so that roomy ones are left for larger claims.
func (p *problem) domains() []*domain {
	byValue := map[string][]*site{"": p.sites}
	if p.colocateBy != "" {
		clear(byValue)
		for _, s := range p.sites {
			if text := s.valueOf(p.colocateBy); p.allowsValue(s) {
				byValue[text] = append(byValue[text], s)
			}
		}
	}
	gauge := newGauge(p.shapes)
	var domains []*domain
	for _, text := range slices.Sorted(maps.Keys(byValue)) {
		if d := p.survey(byValue[text], gauge); d != nil {
			d.value, domains = text, append(domains, d)
		}
	}
	slices.SortFunc(domains, func(a, b *domain) int {
		return cmp.Or(slices.Compare(a.supply[:], b.supply[:]), strings.Compare(a.value, b.value))
	})
	return domains
}

// layout is seats for all the parts, in one domain.
type layout struct {
	domain *domain
	seats  []seat
	opened int // machines that the claim was not yet on
}

func (d *domain) layout(seats []seat) *layout {
	opened := map[*machine]bool{}
	for _, s := range seats {
		if !d.kept[s.site.machine] {
			opened[s.site.machine] = true
		}
	}
	return &layout{d, seats, len(opened)}
}

// gain is how much the strategy prefers one number of opened machines to another.
func (p *problem) gain(from, to int) int {
	switch {
	case p.anyWill:
		return 0
	case p.strategy == demand.Pack:
		return from - to
	case p.strategy == demand.Spread:
		return to - from
	default:
		return 0
	}
}

func (p *problem) better(a, b *layout) *layout {
	if a == nil || (b != nil && p.gain(a.opened, b.opened) > 0) {
		return b
	}
	return a
}

func (p *problem) unbeatable(best *layout, domains []*domain) bool {
	return best != nil && !slices.ContainsFunc(domains, func(d *domain) bool { return p.gain(best.opened, d.ideal) > 0 })
}

// improve searches for fewer machines under PACK, and more under SPREAD, until
// it has proved that there is no better or has taken its share of steps.
func (p *problem) improve(best *layout, domains []*domain) *layout {
	steps := int64(improveSteps)
	switch parts := countParts(p.shapes); {
	case parts <= smallClaim:
		steps = perfectSteps
	case parts > mostShuffled: // backtracking alone gains nothing on so many
		return best
	}
	p.steps.within(steps, func() {
		for _, d := range domains {
			for p.gain(best.opened, d.ideal) > 0 {
				found := d.search(d.rulesToBeat(best.opened))
				if found == nil {
					break
				}
				best = found
			}
		}
	})
	return best
}
