package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Place finds room for every part, or says why there is none. It leaves the fleet unchanged.
func (f *Fleet) Place(o Order) ([]api.Hold, *Refusal) {
	sites := f.sitesFor(o)
	if holds, ok := f.firstFit(o, slices.Clone(sites)); ok {
		return holds, nil
	}
	for i, s := range sites {
		sites[i] = s.vacated()
	}
	if _, ok := f.firstFit(o, sites); ok {
		return nil, &Refusal{api.Busy, "Hardware is busy", "The claim would fit, but for what is held now."}
	}
	return nil, &Refusal{api.Infeasible, "Claim cannot fit", "The claim would not fit even if nothing were held."}
}

// PlaceQuickly is [Fleet.Place] under a small budget. If it finished, the answer is the same.
func (f *Fleet) PlaceQuickly(o Order) (holds []api.Hold, refusal *Refusal, finished bool) {
	holds, refusal = f.Place(o)
	return holds, refusal, true
}

// Verify checks that holds overcommit nothing on the fleet as it is now.
func (f *Fleet) Verify(o Order, holds []api.Hold) error {
	sites := f.sitesFor(o)
	for _, h := range holds {
		i := siteOf(sites, h)
		if i < 0 || (h.Whole && !sites[i].room.idle) {
			return api.Errorf(api.Conflict, "Placement is out of date", "The instance %q is not free.", h.Instance)
		}
		sites[i] = sites[i].with(entry{hold: &h})
		if r := sites[i].room; !r.covers(amounts{}) || slices.ContainsFunc(r.cards, func(c cardRoom) bool { return !c.admits(cardRoom{}) }) {
			return api.Errorf(api.Conflict, "Placement is out of date", "The instance %q lacks room.", h.Instance)
		}
	}
	return nil
}

func siteOf(sites []*site, h api.Hold) int {
	return slices.IndexFunc(sites, func(s *site) bool { return s.Name == h.Instance && s.bundleIndex() == h.Bundle })
}

func (f *Fleet) sitesFor(o Order) []*site {
	sites := slices.Clone(f.sites)
	if group := f.claims[o.Group]; group != nil {
		sites = nil
		carved := f.carvedFrom(o.Group)
		for i, h := range group.Holds {
			sites = append(sites, bundleSite(f.site(h.Instance).machine, &group.Holds[i]).with(carved[i]...))
		}
	}
	if old := f.claims[o.Replaces]; old != nil {
		for i, s := range sites {
			sites[i] = s.without(old)
		}
	}
	return sites
}

func (f *Fleet) firstFit(o Order, sites []*site) ([]api.Hold, bool) {
	holds, used := make([]api.Hold, len(o.Demand.Parts)), map[string]bool{}
	put := func(part, at int, h api.Hold) {
		h.Part = o.Demand.Parts[part].Key
		holds[part], used[h.Instance], sites[at] = h, true, sites[at].with(entry{hold: &h})
	}
	for i, p := range o.Demand.Parts {
		if was := slices.IndexFunc(o.Before.Parts, p.Equal); was >= 0 && f.claims[o.Replaces] != nil && o.Demand.SameRules(o.Before) {
			h := f.claims[o.Replaces].Holds[was]
			put(i, siteOf(sites, h), h)
		}
	}
	for i, p := range o.Demand.Parts {
		sh := newShape(p, newFilter(p.Selector))
		for pass := 0; pass < 2 && holds[i].Instance == ""; pass++ {
			apart := o.Demand.Strategy == demand.StrictSpread || (o.Demand.Strategy == demand.Spread && pass == 0)
			for at, s := range sites {
				if (apart && used[s.Name]) || (o.Demand.Strategy == demand.StrictPack && len(used) > 0 && !used[s.Name]) || !sh.allows(s) {
					continue
				}
				if h, ok := firstHold(sh, s); ok {
					put(i, at, h)
					break
				}
			}
		}
		if holds[i].Instance == "" {
			return nil, false
		}
	}
	return holds, true
}

func firstHold(sh *shape, s *site) (api.Hold, bool) {
	if sh.Whole {
		return s.wholeHold(), s.room.idle && !s.room.hasDrainedCard()
	}
	if !s.room.covers(sh.takes) {
		return api.Hold{}, false
	}
	r := s.room.clone()
	h := api.Hold{Instance: s.Name, Bundle: s.bundleIndex(), CPUMillis: sh.CPUMillis, MemoryBytes: sh.MemoryBytes, DiskBytes: sh.DiskBytes}
	h.Cores = append(h.Cores, s.freeCores()[:sh.takes.cores]...)
	for _, n := range sh.needs {
		var pieces []piece
		for i := 0; i < len(s.banks) && len(pieces) < n.pieces; i++ {
			if n.servedBy(&s.banks[i]) {
				pieces = n.offers(nil, s.machine, &r, &s.banks[i])
			}
		}
		if len(pieces) < n.pieces {
			return h, false
		}
		for _, p := range pieces[:n.pieces] {
			r.cards[p.card] = r.cards[p.card].minus(p.cardRoom)
			h.Devices = append(h.Devices, n.deviceHold(s.machine, p))
		}
	}
	return h, true
}
