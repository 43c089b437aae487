package stored

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Grant is what a claim has: an allocation for each hold, in the same order, and the parts that they are for.
type Grant struct {
	Parts       []demand.Part
	Holds       []api.Hold
	Allocations []api.Allocation
}

// GrantOf pairs the allocations in a claim's body with its holds.
func GrantOf[T api.Object](object T, claim state.Claim) Grant {
	allocations := slices.Concat(allocationLists(object)...)
	return Grant{Parts: claim.Demand.AsHeld(claim.Holds).Parts, Holds: claim.Holds, Allocations: allocations}
}

// ShowDecision writes into a claim's body what has been decided for it. A part that had the same hold before
// keeps its allocation word for word, whatever has happened to its instance since.
func ShowDecision[T api.Object](object *T, decided state.Object, before Grant, fleet *ledger.Ledger, now time.Time) {
	claim, status := api.ClaimOf(object), decided.Claim
	claim.Name = &decided.Name
	claim.Project = &decided.Project
	claim.Owner = status.Owner
	claim.Totals = status.Demand.Totals
	if status.State == api.StatePending {
		claim.Status = api.Pending
		return
	}
	claim.RenamedInstances = nil
	claim.Status = StatusAt(status.Window.Start, now)
	claim.HeldFrom = status.Window.Start
	claim.ExpiresAt = status.Window.End
	claim.PreemptedAt = status.PreemptedAt

	allocations := allocationsFor(status, before, fleet)
	switch shown := any(object).(type) {
	case *api.Reservation:
		shown.Allocations = map[string][]api.Allocation{}
		for i, hold := range status.Holds {
			request := hold.Part.Request
			shown.Allocations[request] = append(shown.Allocations[request], allocations[i])
		}
	case *api.ResourceGroup:
		shown.Allocations = allocations
	}
}

// StatusAt is the status of a granted claim whose lease has not ended.
func StatusAt(start, now time.Time) api.ClaimStatus {
	if start.After(now) {
		return api.Scheduled
	}
	return api.Active
}

// allocationsFor describes each hold of a claim.
func allocationsFor(claim state.Claim, before Grant, fleet *ledger.Ledger) []api.Allocation {
	type partOnInstance struct {
		part     api.PartKey
		instance string
	}
	oldIndex := make(map[partOnInstance]int, len(before.Holds))
	for i, hold := range before.Holds[:min(len(before.Holds), len(before.Allocations))] {
		oldIndex[partOnInstance{hold.Part, hold.Instance}] = i
	}
	oldParts, parts := partsByKey(before.Parts), partsByKey(claim.Demand.AsHeld(claim.Holds).Parts)

	allocations := make([]api.Allocation, len(claim.Holds))
	for i, hold := range claim.Holds {
		part := parts[hold.Part]
		old, wasThere := oldIndex[partOnInstance{hold.Part, hold.Instance}]
		if wasThere && part.Equal(oldParts[hold.Part]) && hold.Equal(before.Holds[old]) {
			allocations[i] = before.Allocations[old]
		} else {
			allocations[i] = fleet.Allocation(part, hold)
		}
	}
	return allocations
}

func partsByKey(parts []demand.Part) map[api.PartKey]demand.Part {
	byKey := make(map[api.PartKey]demand.Part, len(parts))
	for _, part := range parts {
		byKey[part.Key] = part
	}
	return byKey
}
