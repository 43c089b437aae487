package scheduler

import (
	"slices"
	"time"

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
	Group  string
	During Window
	Holds  []api.Hold

	span span // During, as the ledger compares it
	// waits is set if the holds are a waiter's shield, and not granted.
	waits bool
}

// Grant records claims, each in place of any other with its id. It checks nothing:
// see [Fleet.Verify]. Many claims are several times quicker in one call.
func (f *Fleet) Grant(claims ...Claim) {
	for _, c := range claims {
		f.Release(c.ID)
	}
	f.changed()
	added := map[string][]entry{}
	for _, c := range slices.Backward(claims) {
		if f.claims[c.ID] != nil { // a later one has the id
			continue
		}
		c.span = c.During.span()
		if f.claims[c.ID] = &c; c.Group != "" {
			f.inside.add(c.Group, c.ID)
		} else {
			c.addEntries(added)
			f.diaries[c.Project].add(&c)
		}
	}
	for instance, entries := range added {
		if i, found := f.position(instance); found {
			f.count(f.sites[i].machine, entries, +1)
			f.replace(i, f.sites[i].granting(entries...))
		} else {
			f.strays[instance] = slices.Concat(f.strays[instance], entries)
		}
	}
}

// CheckRelease refuses to release a group that has reservations inside.
func (f *Fleet) CheckRelease(id string) error {
	inner := f.claimsInside(id)
	if len(inner) == 0 {
		return nil
	}
	return api.Errorf(api.InUse, "Resource group in use", "The group has %s inside: %s. Release what is inside first.",
		spell.Count(len(inner), "reservation"), Viewer{}.list(inner, time.Time{}))
}

// Release forgets a claim, if the fleet knows it.
func (f *Fleet) Release(id string) {
	c := f.claims[id]
	if c == nil {
		return
	}
	f.changed()
	delete(f.claims, id)
	if c.Group != "" {
		f.inside.remove(c.Group, id)
		return
	}
	f.diaries[c.Project].remove(c)
	entries := map[string][]entry{}
	c.addEntries(entries)
	for instance, removed := range entries {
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

func (c *Claim) addEntries(byInstance map[string][]entry) {
	for i := range c.Holds {
		h := &c.Holds[i]
		byInstance[h.Instance] = append(byInstance[h.Instance], entry{c, h})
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

// Inside lists the ids of the reservations inside a group.
func (f *Fleet) Inside(group string) []string { return slices.Clone(f.inside[group]) }

// Drained lists the instances on which something that a claim holds is drained.
func (f *Fleet) Drained(id string) []string {
	var names []string
	for _, h := range f.holdsOf(id) {
		s := f.site(h.Instance)
		if s != nil && (s.Drain || slices.ContainsFunc(h.Devices, func(d api.DeviceHold) bool { return s.cardAt(d) >= 0 && s.cards[s.cardAt(d)].Drained })) {
			names = append(names, h.Instance)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
