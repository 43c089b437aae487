package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// update is what an order keeps of the claim that it replaces.
type update struct {
	pinned  []placed // parts that stay, or the order fails
	movable []mover  // parts that stay if the order fits with them there
	// displaced has the reservations inside a group that the order would disturb.
	displaced []*Claim
}

// heir is a part of the order, with the part of the old claim that it continues.
type heir struct {
	part  int
	was   demand.Part
	holds []api.Hold
	inner []entry // what is carved from it, if it is a bundle
}

func (d *decision) updateIn(w world) update {
	var u update
	if w.afresh || d.Replaces == "" {
		return u
	}
	heirs, orphans := d.heirs(w.sites)
	u.displaced = claimsOf(orphans, anyHold)
	sameRules := d.Demand.SameRules(d.Before)
	for _, r := range d.resizeAll(w.sites, heirs) {
		switch {
		case r.inner != nil && r.holds == nil:
			u.displaced = append(u.displaced, claimsOf(r.inner, anyHold)...)
		case r.holds == nil:
		case r.inner != nil || (sameRules && !r.grown && !d.MayMove):
			u.pinned = append(u.pinned, placed{r.part, r.holds})
		default:
			u.movable = append(u.movable, mover{placed{r.part, r.holds}, w.sites.siteOf(&r.holds[0])})
		}
	}
	if u.displaced == nil && !d.obeysRules(w.sites, u.pinned) {
		u.displaced = d.fleet.claimsInside(d.Replaces)
	}
	return u
}

// heirs pairs the order's parts with the old claim's: by key and shape, then by
// shape, then by key. A bundle with reservations inside is bound to its key, which
// they refer to; if the key is gone, they are orphans.
func (d *decision) heirs(sites scope) (heirs []heir, orphans []entry) {
	old := d.oldParts(sites)
	taken := make([]bool, len(d.Demand.Parts))
	inherit := func(part int, h *heir) {
		h.part, taken[part], heirs = part, true, append(heirs, heir{part, h.was, h.holds, h.inner})
		delete(old, h.was.Key)
	}
	for i, p := range d.Demand.Parts {
		if h := old[p.Key]; h != nil && (h.inner != nil || p.SameShape(h.was)) {
			inherit(i, h)
		}
	}
	var spare []*heir
	for _, p := range d.Before.Parts {
		if h := old[p.Key]; h != nil && h.inner != nil {
			orphans = append(orphans, h.inner...)
		} else if h != nil {
			spare = append(spare, h)
		}
	}
	for i := range d.Demand.Parts {
		if at := d.firstAlike(spare, i, taken[i]); at >= 0 {
			inherit(i, spare[at])
			spare = slices.Delete(spare, at, at+1)
		}
	}
	for i, p := range d.Demand.Parts {
		if h := old[p.Key]; h != nil && !taken[i] {
			inherit(i, h)
		}
	}
	return heirs, orphans
}

func (d *decision) firstAlike(spare []*heir, part int, taken bool) int {
	if taken || !d.steps.spend(len(spare)) {
		return -1
	}
	p := &d.Demand.Parts[part]
	return slices.IndexFunc(spare, func(h *heir) bool { return p.Amounts == h.was.Amounts && p.SameShape(h.was) })
}

// oldParts has the parts of the replaced claim whose sites still exist.
func (d *decision) oldParts(sites scope) map[api.PartKey]*heir {
	holds, carved := map[api.PartKey][]api.Hold{}, d.fleet.carvedFrom(d.Replaces)
	for _, h := range d.fleet.holdsOf(d.Replaces) {
		holds[h.Part] = append(holds[h.Part], h)
	}
	old := map[api.PartKey]*heir{}
	for _, p := range d.Before.Parts {
		if held := holds[p.Key]; held != nil && !slices.ContainsFunc(held, func(h api.Hold) bool { return sites.siteOf(&h) == nil }) {
			old[p.Key] = &heir{was: p, holds: held, inner: carved[p.Key.Index]}
		}
	}
	return old
}

// obeysRules reports whether parts that are kept lie as the order's strategy and
// colocate_by demand. Under unchanged rules they are taken to, whatever has become
// of their instances' attributes.
func (d *decision) obeysRules(sites scope, kept []placed) bool {
	if d.Demand.SameRules(d.Before) {
		return true
	}
	instances, values, bound := map[string]bool{}, map[string]bool{}, 0
	for _, p := range kept {
		if len(p.holds) == 1 {
			instances[p.holds[0].Instance], bound = true, bound+1
		}
		for i := range p.holds {
			values[sites.siteOf(&p.holds[i]).valueOf(d.Demand.ColocateBy)] = true
		}
	}
	return (d.Demand.ColocateBy == "" || (len(values) <= 1 && !values[""])) &&
		(d.Demand.Strategy != demand.StrictPack || len(instances) <= 1) &&
		(d.Demand.Strategy != demand.StrictSpread || len(instances) == bound)
}
