package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// scope is sites in some state, by name and then bundle.
type scope []*site

// scopeOf is what an order can draw on: the fleet or the bundles of its group,
// with the claim that it replaces released, over all time. It must be cloned before a change.
func (f *Fleet) scopeOf(o Order) scope {
	sites := scope(f.sites)
	if o.Group != "" {
		sites = f.bundlesOf(o.Group)
	}
	if old := f.claims[o.Replaces]; old != nil {
		sites = slices.Clone(sites)
		released := map[int]bool{}
		for i := range old.Holds {
			if at, found := sites.find(&old.Holds[i]); found && !released[at] {
				sites[at], released[at] = sites[at].without(old), true
			}
		}
	}
	return sites
}

func (f *Fleet) bundlesOf(group string) scope {
	var sites scope
	holds, carved := f.holdsOf(group), f.carvedFrom(group)
	for i := range holds {
		if s := f.site(holds[i].Instance); s != nil {
			sites = append(sites, bundleSite(s.machine, &holds[i]).granting(carved[holds[i].Part.Index]...))
		}
	}
	slices.SortStableFunc(sites, func(a, b *site) int { return cmp.Or(strings.Compare(a.Name, b.Name), a.bundleIndex()-b.bundleIndex()) })
	return sites
}

// narrowed is the sites that a new claim's selectors could match, if the indexes
// show them to be few, but not none, of many.
func (f *Fleet) narrowed(o Order) (sites scope, few bool) {
	if len(f.sites) <= fewSites || o.Group != "" || o.Replaces != "" {
		return nil, false
	}
	var names []string
	for parts := range runs(o.Demand.Parts, func(a, b demand.Part) bool { return a.Selector.Equal(b.Selector) }) {
		more, few := f.fewMatches(newFilter(parts[0].Selector), fewSites-len(names))
		if !few || len(more) == 0 {
			return nil, false
		}
		names = append(names, more...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		sites = append(sites, f.site(name))
	}
	return sites, true
}

// find locates the site of a hold.
func (sc scope) find(h *api.Hold) (int, bool) {
	return slices.BinarySearchFunc(sc, h, func(s *site, h *api.Hold) int {
		return cmp.Or(strings.Compare(s.Name, h.Instance), s.bundleIndex()-h.Bundle)
	})
}

// siteOf is the site of a hold, or nil if it is gone.
func (sc scope) siteOf(h *api.Hold) *site {
	if at, found := sc.find(h); found {
		return sc[at]
	}
	return nil
}

// holding is the scope with more held, by no claim.
func (sc scope) holding(holds []api.Hold) scope {
	if len(holds) == 0 {
		return sc
	}
	added := map[int][]entry{}
	for i := range holds {
		if at, found := sc.find(&holds[i]); found {
			added[at] = append(added[at], entry{hold: &holds[i]})
		}
	}
	sc = slices.Clone(sc)
	for at, entries := range added {
		sc[at] = sc[at].with(entries...)
	}
	return sc
}

// vacated is the scope with nothing held.
func (sc scope) vacated() scope { return sc.mapped((*site).vacated) }

// undrained is the scope with nothing held and nothing drained.
func (sc scope) undrained() scope {
	revived := map[*machine]*machine{}
	return sc.mapped(func(s *site) *site {
		if !s.hasDrain {
			return s.vacated()
		}
		if revived[s.machine] == nil {
			revived[s.machine] = s.undrained()
		}
		return (&site{machine: revived[s.machine], bundle: s.bundle}).vacated()
	})
}

func (sc scope) mapped(change func(*site) *site) scope {
	changed := make(scope, len(sc))
	for i, s := range sc {
		changed[i] = change(s)
	}
	return changed
}
