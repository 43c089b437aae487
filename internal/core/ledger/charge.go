package ledger

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Resource is one thing that a quota bounds.
type Resource struct {
	Name  string // as a quota spells it
	Model string // for devices
}

// The resources that are not cards.
var (
	WholeInstances = Resource{Name: "instances"}
	CPUMillis      = Resource{Name: "cpu"}
	MemoryBytes    = Resource{Name: "memory"}
)

// CardsOf is the cards of one model, counted in ten-thousandths.
func CardsOf(model string) Resource { return Resource{"devices", model} }

// Limit is a quota's bound on the resource, or [demand.Unbounded].
func (r Resource) Limit(q demand.Quota) int64 {
	switch {
	case r == WholeInstances:
		return q.Instances
	case r == CPUMillis:
		return q.CPUMillis
	case r == MemoryBytes:
		return q.MemoryBytes
	case q.Devices == nil:
		return demand.Unbounded
	default:
		return q.Devices[r.Model]
	}
}

// Usage is an amount of each resource.
type Usage map[Resource]int64

// Resources lists the keys in a stable order.
func (u Usage) Resources() []Resource {
	return slices.SortedFunc(maps.Keys(u), func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Model, b.Model))
	})
}

// Charger is a way to count a hold against a quota. It calls charge with each amount.
type Charger func(n *Node, h *api.Hold, charge func(Resource, int64))

// ChargeHeld counts what a hold keeps from others. For a whole instance, that is all
// that the instance has now, even if it has grown since the grant.
func ChargeHeld(n *Node, h *api.Hold, charge func(Resource, int64)) {
	if h.Whole {
		ChargeWhole(n, charge)
	} else {
		ChargeGranted(n, h, charge)
	}
}

// ChargeGranted counts what a hold listed when it was granted. Extensions of a lease
// are judged by it, so that adding hardware to an instance cannot end anyone's lease.
func ChargeGranted(n *Node, h *api.Hold, charge func(Resource, int64)) {
	if h.Whole {
		charge(WholeInstances, 1)
	}
	charge(CPUMillis, h.CPUMillis)
	charge(MemoryBytes, h.MemoryBytes)
	for _, d := range h.Devices {
		if card := n.Card(d); card != nil {
			charge(CardsOf(card.Model), CardCharge(card, d.Fraction, d.Streams))
		}
	}
}

// ChargeWhole counts everything that a node has.
func ChargeWhole(n *Node, charge func(Resource, int64)) {
	charge(WholeInstances, 1)
	charge(CPUMillis, n.Vacant.Free.Amounts.Millis)
	charge(MemoryBytes, n.Vacant.Free.Amounts.Memory)
	for _, card := range n.Cards {
		charge(CardsOf(card.Model), api.WholeCard)
	}
}

// CardCharge is what a piece of a card counts against a quota, in ten-thousandths: its
// fraction of the card or its share of the card's streams, whichever is larger. The
// share rounds down, so that the pieces of one card never count as more than their sum.
func CardCharge(card *demand.Card, fraction, streams int64) int64 {
	if streams <= 0 || card.Streams <= 0 {
		return fraction
	}
	return max(fraction, min(streams, card.Streams)*api.WholeCard/card.Streams)
}

// UsageOf adds up what holds count against a quota.
func (l *Ledger) UsageOf(holds []api.Hold, charger Charger) Usage {
	usage := Usage{}
	add := func(r Resource, amount int64) { usage[r] = Sum(usage[r], amount) }
	for i := range holds {
		if s := l.State(holds[i].Instance); s != nil {
			charger(s.Node, &holds[i], add)
		}
	}
	return usage
}
