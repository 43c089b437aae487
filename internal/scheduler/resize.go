package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// resized is an heir with the holds that it would have where it is, or with none
// if it cannot stay.
type resized struct {
	heir
	grown bool // it takes something that it did not have, or its selector has changed
}

// resizeAll fits each changed part to its old site. Parts shrink first, since that
// makes room, and a part that grows takes nothing from another of the claim.
func (d *decision) resizeAll(sites scope, heirs []heir) []resized {
	parts, claims := make([]resized, len(heirs)), make([]*Claim, len(heirs))
	var changed []int
	for i, h := range heirs {
		if parts[i].heir = h; !d.Demand.Parts[h.part].SameShape(h.was) {
			changed = append(changed, i)
		}
	}
	if changed == nil {
		return parts
	}
	bare := sites
	sites = slices.Clone(sites)
	for i, h := range heirs {
		claims[i] = d.lodge(sites, h.holds)
	}
	for _, grow := range []bool{false, true} {
		changed = slices.DeleteFunc(changed, func(i int) bool {
			d.dislodge(sites, bare, claims[i])
			holds := d.resize(sites, heirs[i], grow)
			if holds == nil && !grow {
				claims[i] = d.lodge(sites, heirs[i].holds)
				return false
			}
			parts[i].holds, parts[i].grown = holds, grow || !d.Demand.Parts[heirs[i].part].Selector.Equal(heirs[i].was.Selector)
			d.lodge(sites, holds)
			return true
		})
	}
	return parts
}

// lodge puts holds on their sites, under a claim by which to dislodge them.
func (d *decision) lodge(sites scope, holds []api.Hold) *Claim {
	c := &Claim{Holds: holds}
	for i := range holds {
		at, _ := sites.find(&holds[i])
		sites[at] = sites[at].with(entry{c, &holds[i]})
		d.steps.spend(stepsToSeat + len(sites[at].entries)/2)
	}
	return c
}

// dislodge takes a lodged claim off the sites, which were bare before any was lodged.
func (d *decision) dislodge(sites, bare scope, c *Claim) {
	for i := range c.Holds {
		at, _ := sites.find(&c.Holds[i])
		sites[at] = bare[at].with(entriesBut(sites[at].entries[len(bare[at].entries):], c)...)
		d.steps.spend(stepsToSeat + len(sites[at].entries))
	}
}

// resize fits a part inside its old holds or, if it may grow, around them.
func (d *decision) resize(sites scope, h heir, grow bool) []api.Hold {
	sh := shapesOf(d.Demand, []int{h.part})[0]
	sameCards := !sh.Whole && !h.was.Whole && slices.EqualFunc(sh.Devices, h.was.Devices, demand.DeviceNeed.Equal)
	if sameCards {
		sh.needs = nil
	} else if len(h.holds) > 1 {
		return nil
	}
	var holds []api.Hold
	for i := range h.holds {
		s := sites.siteOf(&h.holds[i])
		selected := sh.Selector.Equal(h.was.Selector) || sh.filter.matches(s.machine)
		if !selected || !sh.allowsBundle(s) || (grow && s.drained) {
			return nil
		}
		r := resizing{site: s, old: &h.holds[i], inner: h.inner, sameCards: sameCards}
		var next *api.Hold
		if d.steps.within(improveSteps, func() { next = r.fit(sh, grow, d.steps) }); next == nil {
			return nil
		}
		holds = append(holds, *next)
	}
	return holds
}

// resizing is one hold being changed, on a site that lacks it.
type resizing struct {
	*site
	old       *api.Hold
	inner     []entry
	sameCards bool
}

func (r resizing) fit(sh *shape, grow bool, steps *budget) (next *api.Hold) {
	if sh.Whole && r.old.Whole {
		return r.old
	}
	f := fitter{steps: steps, favour: r.favour}
	for _, mayTrade := range []bool{false, true} {
		f.each(&bin{r.site, r.roomFor(grow)}, sh, func(pieces []piece) bool {
			h := r.hold(seat{sh, r.site, pieces})
			if (mayTrade || r.nests(&h)) && r.coversInner(&h) {
				next = &h
			}
			return next != nil
		})
		if next != nil {
			break
		}
	}
	return next
}

// roomFor is what the hold may have: what it had, drained or not, and to grow
// also what is free and in service.
func (r resizing) roomFor(grow bool) room {
	free, held := r.room.clone(), heldRoom(r.machine, r.old)
	if !grow {
		free.amounts, free.idle = amounts{held.millis, free.cores, held.memory, held.disk}, false
	}
	for i, c := range free.cards {
		if !grow || c.drained {
			free.cards[i] = held.cards[i]
			free.cards[i].drained, free.cards[i].spent, free.cards[i].latency = false, c.spent, c.latency
			free.idle = false
		}
	}
	return free
}

// favour ranks first the cards that reservations inside use, then the others that the hold had.
func (r resizing) favour(p piece) int64 {
	const weight = 1 << 60
	has := func(h *api.Hold) bool {
		card := r.cards[p.card]
		return slices.ContainsFunc(h.Devices, func(d api.DeviceHold) bool {
			return d.Index == card.Index && d.Class == card.Class && d.Start == p.start
		})
	}
	return weight*one(has(r.old)) + weight*one(claimsOf(r.inner, has) != nil)
}

// hold completes a seat with cores: those pinned inside, then the old ones, then others.
func (r resizing) hold(s seat) api.Hold {
	h := s.hold()
	if r.sameCards {
		h.Devices = r.old.Devices
	}
	if h.Whole || s.shape.takes.cores == 0 {
		return h
	}
	merit := map[int]int{}
	for _, e := range append([]entry{{hold: r.old}}, r.inner...) {
		for _, core := range e.hold.Cores {
			merit[core]++
		}
	}
	cores := r.freeCores()
	slices.SortStableFunc(cores, func(a, b int) int { return merit[b] - merit[a] })
	h.Cores = slices.Sorted(slices.Values(cores[:s.shape.takes.cores]))
	return h
}

// nests reports whether the new cards include all the old, or the old all the new.
func (r resizing) nests(h *api.Hold) bool {
	within := func(a, b *api.Hold) bool {
		return !slices.ContainsFunc(a.Devices, func(d api.DeviceHold) bool {
			return !slices.ContainsFunc(b.Devices, func(e api.DeviceHold) bool { return d.Index == e.Index && d.Class == e.Class })
		})
	}
	return within(h, r.old) || within(r.old, h)
}

// coversInner reports whether all that is carved from the old hold fits the new.
// Enough cores are then the right ones, since those inside were chosen first.
func (r resizing) coversInner(h *api.Hold) bool {
	left := bundleSite(r.machine, h).granting(r.inner...).room
	return left.covers(amounts{}) && !slices.ContainsFunc(left.cards, func(c cardRoom) bool { return !c.admits(cardRoom{}) })
}
