package scheduler

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// forecast is a line of a refusal that says when a new claim would fit, or nothing.
func (d *decision) forecast() (line string) {
	if d.Replaces != "" || d.noForecast {
		return ""
	}
	d.shields = d.fleet.shieldsAgainst(d.Order)
	d.steps.within(probeSteps, func() {
		if start, found := d.earliestStart(d.usable(), time.Second); found {
			line = "It fits from " + spell.Time(time.UnixMicro(start)) + ".\n"
		}
	})
	return line
}

// usable is the sites of the ledger that could take some part, were nothing held.
func (d *decision) usable() scope {
	shapes := allShapes(d.Demand)
	return slices.DeleteFunc(slices.Clone(d.base), func(s *site) bool {
		return !slices.ContainsFunc(shapes, func(sh *shape) bool { return d.steps.spend(stepsToVisit) && sh.couldUse(s) })
	})
}

func (sh *shape) couldUse(s *site) bool {
	if !sh.allows(s) {
		return false
	}
	return sh.copies(s.machine, &s.vacated().room) > 0 ||
		sh.wantsSlice() && slices.ContainsFunc(s.banks, func(b bank) bool { return sh.needs[0].spannedBy(&b) })
}

// earliestStart finds a later start, on a multiple of the grain, at which the order
// fits. It is the first there is, unless bookings leave more gaps than steps allow.
//
// Without the bookings and shields to come, room only grows with time, so halving
// finds a start before which nothing can fit. That is mostly the answer too.
func (d *decision) earliestStart(sites scope, grain time.Duration) (int64, bool) {
	starts := d.endings(sites, grain.Microseconds())
	starts = starts[least(len(starts), func(i int) bool {
		stillHeld := span{starts[i], d.span.start + 1} // overlaps what has begun, and ends after that start
		return d.fitsIn(world{sites: sites.mapped(func(s *site) *site { return d.counted(s, s.during(stillHeld)) })})
	}):]
	fitsAt := func(i int) bool { return d.fitsIn(d.worldFrom(sites, starts[i])) }
	first := least(len(starts), fitsAt)
	d.steps.within(gapSteps, func() {
		for i := 1; i < first && !d.steps.spent(); i++ {
			if fitsAt(i) {
				first = i
			}
		}
	})
	if first == len(starts) {
		return 0, false
	}
	return starts[first], true
}

// endings lists the times to come at which something on the sites ends, or some quota returns.
func (d *decision) endings(sites scope, grain int64) []int64 {
	var ends []int64
	last := cmp.Or(d.fleet.claims[d.Group], &Claim{span: Window{}.span()}).span.end
	note := func(c *Claim) {
		if end := c.span.end; end > d.span.start && end <= last-grain {
			ends = append(ends, (end+grain-1)/grain*grain)
		}
	}
	for _, s := range sites {
		for _, e := range slices.Concat(s.entries, d.shields[s.place()]) {
			note(e.claim)
		}
	}
	if diary := d.fleet.diaries[d.Project]; diary != nil && ends != nil {
		for c := range diary.startingBefore(never) {
			note(c)
		}
	}
	d.steps.spend(len(ends) * stepsToVisit)
	slices.Sort(ends)
	return slices.Compact(ends)
}

// worldFrom is what the order would find if it started at another time.
func (d *decision) worldFrom(sites scope, start int64) world {
	later := *d
	later.span = d.spanFrom(start)
	return world{sites: sites.mapped(func(s *site) *site { return d.counted(s, later.view(s)) }), quota: later.allowance()}
}

// counted spends the steps that it took to see a site otherwise.
func (d *decision) counted(s, seen *site) *site {
	if seen != s {
		d.steps.spend(stepsToSeat*(4+len(seen.entries)) + len(s.entries)/4)
	}
	return seen
}

func (d *decision) fitsIn(w world) bool { return !d.steps.spent() && d.try(w, probeSteps) == fits }

// holdsIn is some placement in a world, or nil.
func (d *decision) holdsIn(w world) []api.Hold {
	w.anyWill = true
	parts, _ := d.placeKeeping(w, update{}, probeSteps)
	return holdsIn(parts)
}

// least finds a number below n that passes a test which the one before fails, or
// returns n. It tries low numbers first, in growing strides.
func least(n int, passes func(int) bool) int {
	for low, stride := 0, 1; low < n; stride *= 2 {
		high := min(low+stride, n) - 1
		if passes(high) {
			return low + sort.Search(high-low, func(i int) bool { return passes(low + i) })
		}
		low = high + 1
	}
	return n
}
