package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// refuse finds out why an order failed, by trying it in kinder worlds.
func (d *decision) refuse(now world, result outcome) *Refusal {
	switch {
	case d.outlivesGroup():
		return &Refusal{api.Infeasible, "Resource group is gone", "The resource group has been released, or holds no hardware at that time. Ask outside it, or in another."}
	case d.inTheWay != nil:
		return d.shielded()
	case d.displaced != nil:
		return d.groupInUse(d.displaced)
	case result == undecided:
		return searchLimit("The search ran out of steps before it found a placement or proved that there is none.")
	}
	if booked := d.bookingsInTheWay(now); booked != nil {
		return &Refusal{api.Busy, "Hardware is booked", fmt.Sprintf("A longer lease keeps the same hardware, which is held by %s. "+
			"End this claim by then, or make a new one for the time after.", d.Viewer.list(booked, d.Now))}
	}
	if d.Replaces != "" && d.try(world{sites: now.sites, quota: now.quota, afresh: true}, probeSteps) == fits {
		return &Refusal{api.Busy, "Update would move hardware", "This update fits only if parts that it leaves alone, or shrinks, move to other " +
			"hardware, and an update never moves those. Replacing the claim would fit: terraform apply -replace=ADDRESS."}
	}
	vacant := now.sites.vacated()
	result = d.tryEitherWay(world{sites: vacant, quota: now.quota}, solveSteps)
	if result == fits {
		return d.busy(now)
	}
	if result == impossible && now.quota.bounded() {
		if result = d.tryEitherWay(world{sites: vacant}, probeSteps); result == fits {
			return d.overQuota(now)
		}
	}
	if result == undecided {
		return searchLimit("The claim does not fit now, and the search ran out of steps before it could tell whether it would with nothing held.")
	}
	return d.infeasible(vacant)
}

// try asks only whether the order fits in a world.
func (d *decision) try(w world, steps int64) outcome {
	w.anyWill, w.verdictOnly = true, true
	u := d.updateIn(w)
	if !d.steps.spend(len(w.sites)) || u.displaced != nil {
		return impossible
	}
	_, result := d.placeKeeping(w, u, steps)
	return result
}

// tryEitherWay asks whether the order fits as an update, or as a new claim.
func (d *decision) tryEitherWay(w world, steps int64) outcome {
	if d.Replaces == "" {
		return d.try(w, steps)
	}
	result := d.try(w, steps/2)
	if w.afresh = true; result != fits {
		result = max(result, d.try(w, steps/2))
	}
	return result
}

func (d *decision) busy(now world) *Refusal {
	now.anyWill = true
	p, affordable := d.problemIn(now, d.updateIn(now).pinned)
	if !affordable || len(p.shapes) == 0 {
		p, _ = d.problemIn(now, nil)
	}
	e := d.explain(&p, true)
	return &Refusal{api.Busy, e.title, e.text(d.outlook("Ask for less, release what is held, or set wait to try for longer."))}
}

// outlook ends a busy refusal with when the order would fit, and a next step. A waiter needs none: it is taking it.
func (d *decision) outlook(nextStep string) string {
	if d.Waiter != "" {
		return d.forecast()
	}
	return d.forecast() + nextStep
}

// shielded is for an order that would fit but for the queue.
func (d *decision) shielded() *Refusal {
	var names []string
	for _, h := range d.Viewer.holders(d.inTheWay, d.Now) {
		if name := d.Viewer.name(h); h.StartsAt.IsZero() {
			names = append(names, name)
		} else {
			names = append(names, name+" (expected to start at "+spell.Time(h.StartsAt)+")")
		}
	}
	next := "Ask for a ttl that ends before the waiter can start, or set wait to queue behind it."
	if d.Replaces != "" {
		next = "The claim keeps what it has. For more, or for longer, make a new claim with wait."
	}
	return &Refusal{api.Busy, "Hardware is kept for a waiter", strings.TrimSpace(fmt.Sprintf(
		"This would fit, but could delay what is ahead of it in the queue: %s.\n%s", spell.AndMore(slices.Compact(names), mostNamed), d.outlook(next)))}
}

// bookingsInTheWay lists the claims that keep an update from having its hardware for longer.
func (d *decision) bookingsInTheWay(now world) []*Claim {
	if d.added == nil {
		return nil
	}
	var claims []*Claim
	for s, holds := range d.crowded(now.sites, holdsIn(d.updateIn(now).pinned)) {
		had := d.fleet.claims[d.Replaces].span
		claims = append(claims, rivalsOf(holds, slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return e.claim.span.overlaps(had) }))...)
	}
	return claims
}

func (d *decision) infeasible(vacant scope) *Refusal {
	p, _ := d.problemIn(world{sites: vacant, anyWill: true}, nil)
	e := d.explain(&p, false)
	if slices.ContainsFunc(vacant, func(s *site) bool { return s.hasDrain }) && d.try(world{sites: vacant.undrained(), afresh: true}, probeSteps) == fits {
		return &Refusal{api.Infeasible, "Hardware is drained", e.text("Only drain keeps this from ever fitting. " +
			"Clear drain or drained_indices when the hardware is back in service.")}
	}
	if d.Group != "" {
		return &Refusal{api.Infeasible, e.title, e.text("This would not fit even if the group were empty. Change the request, or the group's bundles.")}
	}
	return &Refusal{api.Infeasible, e.title, e.text("This would not fit even if nothing were held. Change the claim, or add hardware.")}
}

func searchLimit(finding string) *Refusal {
	return &Refusal{api.SearchLimit, "Search limit reached", finding + " It takes many parts of different sizes that barely fit, if they do. " +
		"Give the parts fewer different sizes, split the claim, or free more room."}
}

func (d *decision) groupInUse(displaced []*Claim) *Refusal {
	return &Refusal{api.InUse, "Resource group in use", fmt.Sprintf("This update would take hardware from %s, inside the group. A bundle with "+
		"reservations inside must keep its position in the list and its instance, and cover what they hold; it can grow only where it is. "+
		"Release or shrink those reservations first, or add a bundle at the end.", d.Viewer.list(displaced, d.Now))}
}

// overQuota gives the numbers for each resource of which a placement would take too much.
func (d *decision) overQuota(now world) *Refusal {
	ideal := world{sites: now.sites.vacated(), anyWill: true}
	parts, result := d.placeKeeping(ideal, d.updateIn(ideal), probeSteps)
	if result != fits {
		parts, _ = d.placeKeeping(ideal, update{}, probeSteps)
	}
	asked, others := d.fleet.charged(holdsIn(parts)), d.spentDuring(d.span)
	var lines []string
	for _, r := range sortedResources(asked) {
		if asked[r] > now.quota.leftOf(r) {
			lines = append(lines, fmt.Sprintf("%s: the quota is %s, other claims hold %s, and this one needs %s.",
				r.label(), r.spell(bound(d.fleet.quotas[d.Project], r)), r.spell(others(r)), r.spell(asked[r])))
		}
	}
	return &Refusal{api.OverQuota, "Over quota", fmt.Sprintf("This claim would take the project %s past its quota.\n%s\n%s"+
		"Ask for less, release another claim of the project, or have its quota raised.", spell.Quote(d.Project), strings.Join(lines, "\n"), d.quotaHint(now.quota))}
}

// quotaHint explains the numbers when the claim could have gone to other hardware.
func (d *decision) quotaHint(quota allowance) string {
	if !quota.steers(allShapes(d.Demand)) {
		return ""
	}
	return "That is for one placement, and no other stays within the quota either. A whole instance counts with all its cores, memory and cards. "
}
