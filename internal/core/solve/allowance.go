package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Allowance is what a request may still take of its project's quota. It is a value, and
// spending makes a new one. The zero value bounds nothing.
type Allowance struct {
	// Resources lists what is bounded, and Left how much of each remains.
	Resources []ledger.Resource
	Left      []int64
	// BoundsDevices is set if nothing is left of any model that Resources does not list.
	BoundsDevices bool
}

// Bounded reports whether the allowance bounds anything.
func (a Allowance) Bounded() bool { return a.BoundsDevices || a.Left != nil }

// LeftOf is how much remains of a resource, or [demand.Unbounded].
func (a Allowance) LeftOf(r ledger.Resource) int64 {
	if i := slices.Index(a.Resources, r); i >= 0 {
		return a.Left[i]
	}
	if a.BoundsDevices && r.Model != "" {
		return 0
	}
	return demand.Unbounded
}

// Least is what two allowances both leave.
func (a Allowance) Least(b Allowance) Allowance {
	if !a.Bounded() {
		return b
	}
	least := Allowance{BoundsDevices: a.BoundsDevices || b.BoundsDevices}
	for _, r := range slices.Concat(a.Resources, b.Resources) {
		if !slices.Contains(least.Resources, r) {
			least.Resources = append(least.Resources, r)
			least.Left = append(least.Left, min(a.LeftOf(r), b.LeftOf(r)))
		}
	}
	return least
}

// mayAfford rules out a bank whose model has too little left for a need.
func (a Allowance) mayAfford(b *ledger.Bank, n *Need) bool {
	if !a.BoundsDevices {
		return true
	}
	kind := b.Kind.Value()
	return a.LeftOf(ledger.DeviceResource(kind.Class, kind.Model)) >= max(n.LeastCards(), 1)
}

// after spends each amount that bill charges, and reports whether there was enough.
func (a Allowance) after(bill func(charge func(ledger.Resource, int64))) (Allowance, bool) {
	a.Left = slices.Clone(a.Left)
	enough := true
	bill(func(r ledger.Resource, amount int64) {
		enough = enough && amount <= a.LeftOf(r)
		if i := slices.Index(a.Resources, r); i >= 0 && enough {
			a.Left[i] -= amount
		}
	})
	return a, enough
}

func (a Allowance) afterHold(n *ledger.Node, h *api.Hold) (Allowance, bool) {
	return a.after(func(charge func(ledger.Resource, int64)) { ledger.ChargeHeld(n, h, charge) })
}

// afterAssignment is afterHold for a hold that has not been built yet.
func (a Allowance) afterAssignment(as assignment) (Allowance, bool) {
	return a.after(func(charge func(ledger.Resource, int64)) {
		node := as.state.Node
		if as.shape.Part.Whole {
			ledger.ChargeWhole(node, charge)
			return
		}
		charge(ledger.CPUMillis, as.shape.Takes.Millis)
		charge(ledger.MemoryBytes, as.shape.Takes.Memory)
		for _, p := range as.pieces {
			card := node.Cards[p.Card]
			amount := ledger.CardCharge(card, int64(p.Takes.Fraction), int64(p.Takes.Streams))
			charge(ledger.DeviceResource(card.Class, card.Model), amount)
		}
	})
}

// CouldCover reports whether the allowance has the least that the shapes could cost.
func (a Allowance) CouldCover(shapes []*Shape) bool {
	rest, enough := a.after(func(charge func(ledger.Resource, int64)) {
		for _, sh := range shapes {
			parts := int64(sh.Count())
			if sh.Part.Whole {
				charge(ledger.WholeInstances, parts)
				charge(ledger.InstancesOf(sh.Part.Selector.Type), parts)
			}
			charge(ledger.CPUMillis, parts*sh.Takes.Millis)
			charge(ledger.MemoryBytes, parts*sh.Takes.Memory)
			for _, n := range sh.Needs {
				charge(ledger.DeviceResource(n.Device.Classes[0], n.Device.Model.Name), parts*n.LeastCards())
			}
		}
	})
	return enough && (!a.BoundsDevices || rest.couldCoverUnnamedModels(shapes))
}

// couldCoverUnnamedModels checks the needs that ask for any model, or by a pattern. Each by
// itself must fit in the models that it matches, and all together in the models that any matches.
func (a Allowance) couldCoverUnnamedModels(shapes []*Shape) bool {
	partsByNeed := map[*Need]int64{}
	for _, sh := range shapes {
		for _, n := range sh.Needs {
			if n.Device.Model.Name == "" && !n.Device.IsForSeats() {
				partsByNeed[n] += int64(sh.Count())
			}
		}
	}
	var wanted int64
	matched := make([]bool, len(a.Resources))
	for n, parts := range partsByNeed {
		wanted += parts * n.LeastCards()
		var affordable int64
		for i, r := range a.Resources {
			if r.Model != "" && n.Device.Model.Matches(r.Model) {
				matched[i] = true
				affordable += a.Left[i] / max(n.LeastCards(), 1)
			}
		}
		if affordable < parts {
			return false
		}
	}
	for i, left := range a.Left {
		if matched[i] {
			wanted -= left
		}
	}
	return wanted <= 0
}

// DependsOnPlacement reports whether what the shapes cost of the allowance depends on where they go.
func (a Allowance) DependsOnPlacement(shapes []*Shape) bool {
	boundsAmounts := a.LeftOf(ledger.CPUMillis) != demand.Unbounded || a.LeftOf(ledger.MemoryBytes) != demand.Unbounded
	boundsTypes := a.boundsTypes()
	return slices.ContainsFunc(shapes, func(sh *Shape) bool {
		cardsVary := sh.Part.Whole || slices.ContainsFunc(sh.Needs, (*Need).chargeDependsOnCard)
		amountsVary := sh.Part.Whole || sh.WantsSlice()
		typeVaries := sh.Part.Whole && sh.Part.Selector.Type == ""
		return (a.BoundsDevices && cardsVary) || (boundsAmounts && amountsVary) || (boundsTypes && typeVaries)
	})
}

func (a Allowance) boundsTypes() bool {
	return slices.ContainsFunc(a.Resources, ledger.Resource.IsType)
}

// couldCoverTypes reports whether the quota by type leaves enough of some candidates for the whole parts of the
// shapes. It spares a search through every mix of types.
func (a Allowance) couldCoverTypes(shapes []*Shape, candidates []candidate) bool {
	if !a.boundsTypes() {
		return true
	}
	whole := slices.DeleteFunc(slices.Clone(shapes), func(sh *Shape) bool { return !sh.Part.Whole })
	wanted := CountParts(whole)
	taken := map[string]int64{}
	for i := 0; i < len(candidates) && wanted > 0; i++ {
		s := candidates[i].state
		typeName := s.Node.Instance.Type
		if !s.Free.CanGrantWhole() || taken[typeName] >= a.LeftOf(ledger.InstancesOf(typeName)) {
			continue
		}
		if slices.ContainsFunc(whole, func(sh *Shape) bool { return sh.Allows(s) }) {
			taken[typeName]++
			wanted--
		}
	}
	return wanted == 0
}

// streamBudget is what sets a card apart from an otherwise equal one. Under a quota on
// devices that is its total of streams, because the same streams are a larger share of fewer.
func (a Allowance) streamBudget(card *demand.Card) int64 {
	if a.BoundsDevices {
		return card.Streams
	}
	return 0
}
