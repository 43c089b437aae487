package scheduler

import (
	"math"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Place finds room for every part, or says why there is none. The holds are in
// the order of the parts, and those of one slice in the order of their hosts'
// names. It leaves the fleet unchanged.
func (f *Fleet) Place(o Order) ([]api.Hold, *Refusal) {
	return f.decide(o, &budget{limit: math.MaxInt64})
}

// PlaceQuickly gives the answer of [Fleet.Place] if that takes no more than a few
// milliseconds, and otherwise reports that it has not finished.
func (f *Fleet) PlaceQuickly(o Order) (holds []api.Hold, refusal *Refusal, finished bool) {
	steps := &budget{limit: quickSteps}
	if holds, refusal = f.decide(o, steps); steps.spent() {
		return nil, nil, false
	}
	return holds, refusal, true
}

// decision is one order being decided.
type decision struct {
	Order
	lens
	fleet  *Fleet
	policy *policy
	steps  *budget
	// unmatched counts the instances that the selectors rule out before any search.
	unmatched int
	// base is the sites that the order can draw on, over all time, and present those as it finds them.
	base    scope
	present world
	// displaced has the reservations inside a group that the order would disturb.
	displaced []*Claim
	// inTheWay has the waiters whose shields rule out the placement that was found first.
	inTheWay []*Claim
	// noForecast spares a refusal the search for a later start.
	noForecast bool
}

// world is the circumstances in which an order is tried: the real ones, or others
// that tell why it failed in those.
type world struct {
	sites       scope
	quota       allowance
	afresh      bool // what the replaced claim has need not be kept
	anyWill     bool // the first placement found is good enough
	verdictOnly bool // and its holds are not wanted
}

// outcome is how a try ended.
type outcome uint8

const (
	impossible outcome = iota
	undecided
	fits
)

func (f *Fleet) decide(o Order, steps *budget) ([]api.Hold, *Refusal) {
	d := f.newDecision(o, steps)
	// A claim that is about to join a queue hears of its prospects there.
	d.noForecast = o.Demand.Lease.Wait > 0 && len(f.queue) > 0
	return d.answer()
}

func (f *Fleet) newDecision(o Order, steps *budget) *decision {
	d := &decision{Order: o, lens: f.lensFor(o), fleet: f, policy: newPolicy(&f.mix), steps: steps, base: f.scopeOf(o)}
	if sites, few := f.narrowed(o); few {
		d.base, d.unmatched = sites, len(f.sites)-len(sites)
	}
	return d
}

func (d *decision) answer() ([]api.Hold, *Refusal) {
	holds, result := d.attempt()
	if result != fits {
		return nil, d.refuse(d.present, result)
	}
	return holds, nil
}

// attempt leaves shields aside until a placement is found, since most orders
// either do not fit anyway or get hardware that no waiter wants.
func (d *decision) attempt() ([]api.Hold, outcome) {
	holds, result := d.find()
	if result != fits || !d.fleet.awaited(d.Order, holds) {
		return holds, result
	}
	d.shields = d.fleet.shieldsAgainst(d.Order)
	if d.inTheWay = d.waitersDelayedBy(d.base, holds); d.inTheWay == nil {
		return holds, fits
	}
	return d.find()
}

func (d *decision) find() ([]api.Hold, outcome) {
	if d.outlivesGroup() {
		return nil, impossible
	}
	quota := d.allowance()
	if parts := d.placeHastily(quota); parts != nil {
		return d.holdsInOrder(parts), fits
	}
	d.present = world{sites: d.viewAll(d.base), quota: quota}
	u := d.updateIn(d.present)
	if d.displaced = u.displaced; d.displaced != nil {
		return nil, impossible
	}
	parts, result := d.placeKeeping(d.present, u, solveSteps)
	return d.holdsInOrder(parts), result
}

// outlivesGroup reports whether the order's group is gone, or holds nothing in its window.
func (d *decision) outlivesGroup() bool {
	group := d.fleet.claims[d.Group]
	return d.Group != "" && (group == nil || !group.span.overlaps(d.span))
}

// placeHastily puts a small new claim on one machine of a large fleet, without a look at them all.
func (d *decision) placeHastily(quota allowance) []placed {
	if len(d.base) <= fewSites || d.Group != "" || d.Replaces != "" || len(d.Demand.Parts) > smallClaim {
		return nil
	}
	p, _ := d.problemIn(world{sites: d.base, quota: quota}, nil)
	if p.hasty = true; slices.ContainsFunc(p.shapes, (*shape).wantsSlice) {
		return nil
	}
	return p.solve()
}

func (d *decision) holdsInOrder(parts []placed) []api.Hold {
	slices.SortFunc(parts, func(a, b placed) int { return a.part - b.part })
	holds := make([]api.Hold, 0, len(parts))
	for _, p := range parts {
		for _, h := range p.holds {
			h.Part = d.Demand.Parts[p.part].Key
			holds = append(holds, h)
		}
	}
	return holds
}

// placeKeeping places the order with as many parts as it can left where they are.
func (d *decision) placeKeeping(w world, u update, steps int64) (parts []placed, result outcome) {
	d.steps.within(min(steps, keepSteps), func() {
		for staying := range u.choices(d.Demand) {
			if kept := slices.Concat(u.pinned, staying); d.steps.spend(len(kept)*stepsToVisit) && d.obeysRules(w.sites, kept) {
				parts = d.placeAround(w, kept)
			}
			if parts != nil || d.steps.spent() {
				return
			}
		}
	})
	finished := parts != nil || d.steps.within(steps, func() { parts = d.placeAround(w, u.pinned) })
	switch {
	case parts != nil:
		return parts, fits
	case finished:
		return nil, impossible
	default:
		return nil, undecided
	}
}

// placeAround places the parts that are not kept, and returns them with those that are.
func (d *decision) placeAround(w world, kept []placed) []placed {
	p, affordable := d.problemIn(w, kept)
	if !affordable || len(d.crowded(w.sites, holdsIn(kept))) > 0 {
		return nil
	}
	if w.verdictOnly && p.countable() {
		if sh := p.shapes[0]; p.mostParts(sh) < len(sh.parts) {
			return nil
		}
		return []placed{}
	}
	if parts := p.solve(); parts != nil {
		return append(parts, kept...)
	}
	return nil
}

func (d *decision) problemIn(w world, kept []placed) (p problem, affordable bool) {
	p = problem{
		shapes: shapesOf(d.Demand, d.partsBut(kept)), sites: w.sites.holding(holdsIn(kept)), quota: w.quota,
		strategy: d.Demand.Strategy, colocateBy: d.Demand.ColocateBy, policy: d.policy, anyWill: w.anyWill, steps: d.steps,
	}
	d.steps.spend(len(d.Demand.Parts) * stepsToSeat * 4)
	for _, part := range kept {
		for i := range part.holds {
			if s := w.sites.siteOf(&part.holds[i]); s != nil && !p.keep(s.machine, &part.holds[i], len(part.holds) > 1) {
				return p, false
			}
		}
	}
	if len(p.sites) > fewSites && d.Group == "" && d.Replaces == "" && !w.anyWill {
		p.shelves, p.lens = d.fleet.shelves, &d.lens
	}
	return p, true
}

func (d *decision) partsBut(kept []placed) []int {
	isKept := make([]bool, len(d.Demand.Parts))
	for _, p := range kept {
		isKept[p.part] = true
	}
	var parts []int
	for i := range isKept {
		if !isKept[i] {
			parts = append(parts, i)
		}
	}
	return parts
}

// keep notes a hold that the claim keeps, and reports whether the quota allows it.
func (p *problem) keep(m *machine, h *api.Hold, spansHosts bool) (affordable bool) {
	if p.kept == nil {
		p.kept = map[*machine]bool{}
	}
	if !spansHosts {
		p.kept[m] = true
	}
	if text := m.valueOf(p.colocateBy); text != "" && !slices.Contains(p.values, text) {
		p.values = append(p.values, text)
	}
	p.quota, affordable = p.quota.lessHold(m, h)
	return affordable
}
