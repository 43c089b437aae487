package scheduler

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// allowance is what an order may take of its project's quota. It is a value:
// spending makes another. The zero value bounds nothing.
type allowance struct {
	resources     []resource
	left          []int64
	boundsDevices bool // a model that is not among the resources has nothing left
}

// allowance is what the quota leaves throughout the order's window.
func (d *decision) allowance() allowance {
	if d.fleet.diaries[d.Project] == nil || d.Group != "" {
		return allowance{}
	}
	own := d.fleet.charged(d.fleet.holdsOf(d.Replaces))
	bySum := d.allowanceBeside(own, own, func(r resource) int64 { return d.fleet.accounts[account{d.Project, r}].plus(-own[r]).capped() })
	if d.Replaces == "" {
		if d.fleet.diaries[d.Project].allAtOnceIn(d.span) {
			return bySum
		}
		if shapes := allShapes(d.Demand); bySum.couldCover(shapes) && !bySum.steers(shapes) {
			return bySum
		}
	}
	a := d.allowanceBeside(own, own, d.spentDuring(d.span))
	for _, added := range d.added {
		for i, left := range d.allowanceBeside(own, nil, d.spentDuring(added)).left {
			a.left[i] = min(a.left[i], left)
		}
	}
	return a
}

// allowanceBeside is what the quota leaves beside other claims, and never less than
// what is assured: an update that does not grow is allowed under a quota that was lowered.
func (d *decision) allowanceBeside(own, assured map[resource]int64, others func(resource) int64) allowance {
	quota := d.fleet.quotas[d.Project]
	resources := []resource{wholeInstances, cpuMillis, memoryBytes}
	for _, model := range slices.Sorted(maps.Keys(quota.Devices)) {
		resources = append(resources, cardsOf(model))
	}
	for _, r := range sortedResources(own) {
		if !slices.Contains(resources, r) {
			resources = append(resources, r)
		}
	}
	a := allowance{boundsDevices: quota.Devices != nil}
	for _, r := range resources {
		if most := bound(quota, r); most != demand.Unbounded {
			a.resources, a.left = append(a.resources, r), append(a.left, max(most-others(r), assured[r]))
		}
	}
	return a
}

func (a allowance) bounded() bool { return a.boundsDevices || a.left != nil }

func (a allowance) leftOf(r resource) int64 {
	if i := slices.Index(a.resources, r); i >= 0 {
		return a.left[i]
	}
	if a.boundsDevices && r.model != "" {
		return 0
	}
	return demand.Unbounded
}

func (a allowance) affords(b *bank, n *need) bool {
	return !a.boundsDevices || a.leftOf(cardsOf(b.kind.Value().model)) >= max(n.amount(), 1)
}

// less spends what a bill charges, and reports whether there was enough.
func (a allowance) less(bill func(charge func(resource, int64))) (allowance, bool) {
	a.left = slices.Clone(a.left)
	enough := true
	bill(func(r resource, amount int64) {
		enough = enough && amount <= a.leftOf(r)
		if i := slices.Index(a.resources, r); i >= 0 && enough {
			a.left[i] -= amount
		}
	})
	return a, enough
}

func (a allowance) lessHold(m *machine, h *api.Hold) (allowance, bool) {
	return a.less(func(charge func(resource, int64)) { charges(m, h, charge) })
}

func (a allowance) lessSeat(s seat) (allowance, bool) {
	return a.less(func(charge func(resource, int64)) {
		takes := s.shape.takes
		if s.shape.Whole {
			takes = s.site.vacant.room.amounts
			charge(wholeInstances, 1)
			for _, card := range s.site.cards {
				charge(cardsOf(card.Model), api.WholeCard)
			}
		}
		charge(cpuMillis, takes.millis)
		charge(memoryBytes, takes.memory)
		for _, p := range s.pieces {
			charge(cardsOf(s.site.cards[p.card].Model), int64(p.free))
		}
	})
}

// couldCover reports whether the allowance has what the shapes cost wherever they go.
func (a allowance) couldCover(shapes []*shape) bool {
	rest, enough := a.less(func(charge func(resource, int64)) {
		for _, sh := range shapes {
			parts := int64(len(sh.parts))
			charge(wholeInstances, parts*one(sh.Whole))
			charge(cpuMillis, parts*sh.takes.millis)
			charge(memoryBytes, parts*sh.takes.memory)
			for _, n := range sh.needs {
				charge(cardsOf(n.Model.Name), parts*n.amount())
			}
		}
	})
	return enough && (!a.boundsDevices || rest.couldCoverAnyModel(shapes))
}

// couldCoverAnyModel holds the needs that name no model against the models that they match.
func (a allowance) couldCoverAnyModel(shapes []*shape) bool {
	wanted, usable := map[*need]int64{}, make([]bool, len(a.resources))
	for _, sh := range shapes {
		for _, n := range sh.needs {
			wanted[n] += int64(len(sh.parts)) * one(n.Model.Name == "")
		}
	}
	var short int64
	for n, parts := range wanted {
		short += parts * n.amount()
		for i, r := range a.resources {
			if parts > 0 && r.model != "" && n.Model.Matches(r.model) {
				usable[i], wanted[n] = true, wanted[n]-quotient(a.left[i], max(n.amount(), 1))
			}
		}
		if wanted[n] > 0 {
			return false
		}
	}
	for i, left := range a.left {
		short -= one(usable[i]) * left
	}
	return short <= 0
}

// steers reports whether what the shapes cost depends on where they go. If not,
// couldCover is the whole answer, and the search can forget the quota.
func (a allowance) steers(shapes []*shape) bool {
	boundsAmounts := a.leftOf(cpuMillis) != demand.Unbounded || a.leftOf(memoryBytes) != demand.Unbounded
	return slices.ContainsFunc(shapes, func(sh *shape) bool {
		varies := slices.ContainsFunc(sh.needs, func(n *need) bool { return n.Model.Name == "" || n.Kind == demand.Share })
		return (a.boundsDevices && (sh.Whole || varies)) || (boundsAmounts && (sh.Whole || sh.wantsSlice()))
	})
}
