package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// lens shows sites as an order finds them: during its window, and less what waiters shield.
type lens struct {
	span span
	// own has the holds of the claim that is replaced, and added the times that it did not have.
	own     map[place][]*api.Hold
	added   []span
	shields shields
}

// place names a site, among those of the fleet or of one group.
type place struct {
	instance string
	bundle   int
}

func (s *site) place() place { return place{s.Name, s.bundleIndex()} }

func byPlace(holds []api.Hold) map[place][]*api.Hold {
	sorted := map[place][]*api.Hold{}
	for i := range holds {
		at := place{holds[i].Instance, holds[i].Bundle}
		sorted[at] = append(sorted[at], &holds[i])
	}
	return sorted
}

func (f *Fleet) lensFor(o Order) lens {
	l := lens{span: o.remaining()}
	if old := f.claims[o.Replaces]; old != nil {
		l.own, l.added = byPlace(old.Holds), l.span.outside(old.span)
	}
	return l
}

func (l *lens) viewAll(sites scope) scope { return sites.mapped(l.view) }

// view takes a site of the ledger. No shield takes from a claim what it has, for
// as long as it has it.
func (l *lens) view(s *site) *site {
	if l.shields[s.place()] == nil {
		return s.during(l.span)
	}
	seen, own := l.shields.cover(s, l.span), l.own[s.place()]
	switch {
	case own == nil || !slices.ContainsFunc(seen.entries, entry.isShield):
	case slices.ContainsFunc(l.added, func(w span) bool { return !l.shields.cover(s, w).admits(own) }):
	case own[0].Whole:
		return s.during(l.span)
	default:
		seen.room.makeRoomFor(s.machine, own)
	}
	return seen
}

// makeRoomFor enlarges the room just enough to admit some holds.
func (r *room) makeRoomFor(m *machine, holds []*api.Hold) {
	var entries []entry
	for _, h := range holds {
		entries = append(entries, entry{&Claim{span: Window{}.span()}, h})
	}
	needed := peakOf(m, entries)
	r.amounts, r.taken = r.atLeast(needed.amounts), false
	for i, n := range needed.cards {
		c := &r.cards[i]
		c.free, c.streams, c.shares = max(c.free, int16(n.fraction)), max(c.streams, int32(n.streams)), max(c.shares, int16(n.shares))
		c.spent, c.covered, c.drained = c.spent&^n.spent, c.covered&^n.covered, m.cards[i].Drained
	}
}

// crowded has the sites on which an update cannot keep holds for its new window, with those holds.
func (l *lens) crowded(sites scope, kept []api.Hold) map[*site][]*api.Hold {
	if l.added == nil && l.shields == nil {
		return nil
	}
	crowded := map[*site][]*api.Hold{}
	for _, holds := range byPlace(kept) {
		if s := sites.siteOf(holds[0]); s != nil && !s.admits(holds) {
			crowded[s] = holds
		}
	}
	return crowded
}

// waitersDelayedBy lists the waiters whose shields rule out holds on sites of the ledger.
func (l *lens) waitersDelayedBy(sites scope, holds []api.Hold) (waiters []*Claim) {
	for at, here := range byPlace(holds) {
		if l.shields[at] == nil {
			continue
		}
		if s := l.view(sites.siteOf(here[0])); !s.admits(here) {
			waiters = append(waiters, rivalsOf(here, slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return !e.isShield() }))...)
		}
	}
	return waiters
}

// rivalsOf lists the claims that have a card or core of some holds or, if none has, them all.
func rivalsOf(holds []*api.Hold, entries []entry) []*Claim {
	rivals := claimsOf(entries, func(other *api.Hold) bool {
		return slices.ContainsFunc(holds, func(h *api.Hold) bool { return shareHardware(h, other) })
	})
	if rivals == nil {
		return claimsOf(entries, anyHold)
	}
	return rivals
}

func shareHardware(a, b *api.Hold) bool {
	return slices.ContainsFunc(a.Cores, func(core int) bool { return slices.Contains(b.Cores, core) }) ||
		slices.ContainsFunc(a.Devices, func(d api.DeviceHold) bool {
			return slices.ContainsFunc(b.Devices, func(e api.DeviceHold) bool { return d.Class == e.Class && d.Index == e.Index })
		})
}
