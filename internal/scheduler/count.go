package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// countable reports whether mostParts decides the problem, as it does for parts
// that are all alike and use up each site at an even rate.
func (p *problem) countable() bool {
	if len(p.shapes) != 1 || p.quota.bounded() {
		return false
	}
	needs := p.shapes[0].needs
	return len(needs) == 0 || (len(needs) == 1 && needs[0].Kind != demand.Share && needs[0].Kind != demand.Slice)
}

// mostParts is how many of a shape's parts have room under the claim's rules, with
// no others. It stops counting when all have.
func (p *problem) mostParts(sh *shape) int {
	if sh.wantsSlice() {
		return p.mostSlices(sh)
	}
	f, byValue, most := p.fitter(), map[string]int64{}, int64(0)
	for sites := range runs(p.sites, sameMachine) {
		copies := p.copiesOn(&f, sites, sh)
		if p.strategy == demand.StrictSpread {
			copies = min(copies, 1)
		}
		if value := sites[0].valueOf(p.colocateBy); p.strategy != demand.StrictPack && copies > 0 {
			byValue[value] += copies
			copies = byValue[value]
		}
		if most = max(most, copies); most >= int64(len(sh.parts)) {
			return len(sh.parts)
		}
	}
	return int(most)
}

func (p *problem) copiesOn(f *fitter, sites []*site, sh *shape) (copies int64) {
	for _, s := range sites {
		if f.fits(s, &s.room, sh) && sh.allows(s) && !p.barredByKept(s) && p.allowsValue(s) {
			copies += sh.copies(s.machine, &s.room)
		}
	}
	return copies
}

func (p *problem) allowsValue(s *site) bool {
	return p.values == nil || slices.Contains(p.values, s.valueOf(p.colocateBy))
}

func (p problem) mostSlices(sh *shape) (most int) {
	for _, p.values = range p.valueChoices() {
		open, single := p.openSlices(sh)
		most = max(most, len(open)+single)
	}
	return most
}
