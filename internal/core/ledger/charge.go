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
	Model string // for cards
	// Key is the type for instances of one type, and the model for seats. Unlike cards, these have no bound
	// unless the quota lists them.
	Key string
}

// The names of the resources that a quota bounds by a map.
const (
	byModel = "devices"
	byType  = "instances_by_type"
)

// The resources that are not cards.
var (
	WholeInstances = Resource{Name: "instances"}
	CPUMillis      = Resource{Name: "cpu"}
	MemoryBytes    = Resource{Name: "memory"}
)

// CardsOf is the cards of one model, counted in ten-thousandths.
func CardsOf(model string) Resource { return Resource{Name: byModel, Model: model} }

// SeatsOf is the devices of one model of the class [api.Custom], counted in ten-thousandths.
func SeatsOf(model string) Resource { return Resource{Name: byModel, Key: model} }

// DeviceResource is the cards or the seats of one model, as the class says.
func DeviceResource(class api.Class, model string) Resource {
	if class == api.Custom {
		return SeatsOf(model)
	}
	return CardsOf(model)
}

// InstancesOf is the whole instances of one type. Each of them also counts as one of [WholeInstances].
func InstancesOf(typeName string) Resource { return Resource{Name: byType, Key: typeName} }

// IsSeats reports whether the resource is one of [SeatsOf].
func (r Resource) IsSeats() bool { return r.Key != "" && r.Name == byModel }

// IsType reports whether the resource is one of [InstancesOf].
func (r Resource) IsType() bool { return r.Name == byType }

// Limit is a quota's bound on the resource, or [demand.Unbounded].
func (r Resource) Limit(q demand.Quota) int64 {
	switch {
	case r == WholeInstances:
		return q.Instances
	case r == CPUMillis:
		return q.CPUMillis
	case r == MemoryBytes:
		return q.MemoryBytes
	case r.IsType():
		return boundIfListed(q.InstancesByType, r.Key)
	case r.IsSeats():
		return boundIfListed(q.Devices, r.Key)
	case q.Devices == nil:
		return demand.Unbounded
	default:
		return q.Devices[r.Model]
	}
}

func boundIfListed(bounds map[string]int64, key string) int64 {
	if bound, isListed := bounds[key]; isListed {
		return bound
	}
	return demand.Unbounded
}

// Usage is an amount of each resource.
type Usage map[Resource]int64

// Resources lists the keys in a stable order.
func (u Usage) Resources() []Resource {
	return slices.SortedFunc(maps.Keys(u), func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Key, b.Key))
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
		charge(InstancesOf(n.Instance.Type), 1)
	}
	charge(CPUMillis, h.CPUMillis)
	charge(MemoryBytes, h.MemoryBytes)
	for _, d := range h.Devices {
		if card := n.Card(d); card != nil {
			charge(DeviceResource(card.Class, card.Model), CardCharge(card, d.Fraction, d.Streams))
		}
	}
}

// ChargeWhole counts everything that a node has.
func ChargeWhole(n *Node, charge func(Resource, int64)) {
	charge(WholeInstances, 1)
	charge(InstancesOf(n.Instance.Type), 1)
	charge(CPUMillis, n.Vacant.Free.Amounts.Millis)
	charge(MemoryBytes, n.Vacant.Free.Amounts.Memory)
	for _, card := range n.Cards {
		charge(DeviceResource(card.Class, card.Model), api.WholeCard)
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
