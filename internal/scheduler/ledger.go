package scheduler

import (
	"iter"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Claim is a reservation or a resource group, as the ledger knows it.
type Claim struct {
	ID      string
	Kind    api.Kind
	Name    string
	Project string
	// Group is the id of the group that the holds are carved from, if any.
	Group string
	Holds []api.Hold
}

// Grant records a claim, in place of any other with its id. It checks nothing:
// see [Fleet.Verify].
func (f *Fleet) Grant(c Claim) {
	f.Release(c.ID)
	f.claims[c.ID] = &c
	if c.Group != "" {
		f.inside.add(c.Group, c.ID)
		return
	}
	for instance, added := range c.byInstance() {
		i, found := f.position(instance)
		if !found {
			f.strays[instance] = slices.Concat(f.strays[instance], added)
			continue
		}
		f.count(f.sites[i].machine, added, +1)
		f.replace(i, f.sites[i].with(added...))
	}
}

// CheckRelease refuses to release a group that has reservations inside.
func (f *Fleet) CheckRelease(id string) error {
	inner := f.claimsInside(id)
	if len(inner) == 0 {
		return nil
	}
	return api.Errorf(api.InUse, "Resource group in use", "The group has %s inside: %s. Release what is inside first.",
		spell.Count(len(inner), "reservation"), Viewer{}.list(inner))
}

// Release forgets a claim, if the fleet knows it.
func (f *Fleet) Release(id string) {
	c := f.claims[id]
	if c == nil {
		return
	}
	delete(f.claims, id)
	if c.Group != "" {
		f.inside.remove(c.Group, id)
		return
	}
	for instance, removed := range c.byInstance() {
		if i, found := f.position(instance); found {
			f.count(f.sites[i].machine, removed, -1)
			f.replace(i, f.sites[i].without(c))
		} else if f.strays[instance] = entriesBut(f.strays[instance], c); len(f.strays[instance]) == 0 {
			delete(f.strays, instance)
		}
	}
}

// replace puts another state of the same machine at a position.
func (f *Fleet) replace(i int, s *site) {
	f.shelves.remove(f.sites[i])
	f.shelves.add(s)
	f.sites[i] = s
}

// count adds holds to the running totals or, with a sign of -1, takes them out.
func (f *Fleet) count(m *machine, entries []entry, sign int64) {
	for _, e := range entries {
		f.accounts.count(e.claim.Project, m, e.hold, sign)
		f.mix.count(e.hold, sign)
	}
}

// byInstance yields the claim's entries, one instance at a time.
func (c *Claim) byInstance() iter.Seq2[string, []entry] {
	return func(yield func(string, []entry) bool) {
		entries := make([]entry, len(c.Holds))
		for i := range entries {
			entries[i] = entry{c, &c.Holds[i]}
		}
		slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.hold.Instance, b.hold.Instance) })
		for run := range runs(entries, func(a, b entry) bool { return a.hold.Instance == b.hold.Instance }) {
			if !yield(run[0].hold.Instance, run) {
				return
			}
		}
	}
}

// runs yields the longest stretches of items that are alike.
func runs[T any](items []T, alike func(a, b T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for first, end := 0, 0; first < len(items); first = end {
			for end = first + 1; end < len(items) && alike(items[first], items[end]); {
				end++
			}
			if !yield(items[first:end:end]) {
				return
			}
		}
	}
}

func (f *Fleet) holdsOf(id string) []api.Hold {
	if c := f.claims[id]; c != nil {
		return c.Holds
	}
	return nil
}

func (f *Fleet) claimsInside(group string) []*Claim {
	var inner []*Claim
	for _, id := range f.inside[group] {
		inner = append(inner, f.claims[id])
	}
	return inner
}

// carvedFrom lists the holds inside a group, by bundle.
func (f *Fleet) carvedFrom(group string) map[int][]entry {
	carved := map[int][]entry{}
	for _, c := range f.claimsInside(group) {
		for i := range c.Holds {
			h := &c.Holds[i]
			carved[h.Bundle] = append(carved[h.Bundle], entry{c, h})
		}
	}
	return carved
}
