package stored

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// After is a record, which has its body, once an event that keeps the object's spec and version has given it a new
// body: the grant of a waiter, a repair, or a change to the condition of an instance.
func After(record store.Record, event state.Event, fleet *ledger.Ledger) (store.Record, error) {
	switch record.Kind {
	case api.KindResourceInstance:
		return withCondition(record, event)
	case api.KindResourceGroup:
		return withHolds[api.ResourceGroup](record, event, fleet)
	default:
		return withHolds[api.Reservation](record, event, fleet)
	}
}

func withCondition(record store.Record, event state.Event) (store.Record, error) {
	instance, err := Decode[api.ResourceInstance](record)
	if err != nil {
		return record, err
	}
	instance.Condition = event.Object.Instance.Condition
	return WithBody(record, instance)
}

func withHolds[T api.Object](record store.Record, event state.Event, fleet *ledger.Ledger) (store.Record, error) {
	object, err := Decode[T](record)
	if err != nil {
		return record, err
	}
	decided := event.Object
	var before Grant
	if event.Action == api.ActionRepaired {
		decided.Claim.Demand = state.ParseStored(object).Claim.Demand
		before = GrantOf(object, state.Claim{Demand: decided.Claim.Demand, Holds: event.OldHolds})
	}
	api.MetaOf(&object).UpdatedAt = event.At
	ShowDecision(&object, decided, before, fleet, event.At)
	return WithBody(record, object)
}

// ShowUUIDs gives a granted claim's allocations, in place, the UUIDs of the cards that have been swapped for new
// ones since the grant.
func ShowUUIDs(claim api.Object, fleet *ledger.Ledger) {
	for _, allocation := range slices.Concat(allocationLists(claim)...) {
		node := fleet.State(allocation.Instance)
		if node == nil {
			continue
		}
		for i, device := range allocation.Devices {
			card := node.Node.Card(api.DeviceHold{Class: device.Class, Index: device.Index})
			if card != nil && card.UUID != "" && device.UUID != nil && !strings.EqualFold(*device.UUID, card.UUID) {
				allocation.Devices[i].UUID = new(card.UUID)
			}
		}
	}
}
