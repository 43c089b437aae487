package resources

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// A reservation inside a group follows its bundle when that is repaired, even if the reservation itself is healthy,
// as when the card that has failed is another of the bundle's. Its own state does not show that.
//
// Terraform plans a group before it refreshes the reservations that refer to it. So the group's plan notes the
// bundles that it repairs, and the refresh of a reservation saves its parts in those bundles in the private state,
// under followingKey. The reservation is planned from that, so that the apply plans it the same way.
const followingKey = "following"

// noteRepairedBundles records the bundles that the plan of a group repairs, if any.
func noteRepairedBundles(p planner[api.ResourceGroup], before, wanted demand.Demand) {
	remedy := forecast.RemedyFor(healthOf(p.state), before.Parts, wanted.Parts, p.mayWantRepair())
	if !remedy.Repair || p.provider.RepairedBundles == nil { // The provider may not be configured yet.
		return
	}
	isRepaired := map[string]bool{}
	for _, part := range remedy.Parts {
		isRepaired[part] = true
	}
	bundles := map[int]api.Allocation{}
	for i, allocation := range tfschema.Get[[]api.Allocation](p.state, "allocations") {
		if isRepaired[api.PartKey{Index: i}.String()] {
			bundles[i] = allocation
		}
	}
	p.provider.RepairedBundles.Set(p.before.ID, bundles)
}

// followingParts names the parts of a reservation that may lie in a repaired bundle. Any other object has none.
func followingParts(object api.Object, repaired *tfschema.RepairedBundles) []string {
	reservation, isReservation := object.(api.Reservation)
	if !isReservation || reservation.ResourceGroup == nil || reservation.Status == api.Expired {
		return nil
	}
	bundles := repaired.Of(*reservation.ResourceGroup)
	if len(bundles) == 0 {
		return nil
	}
	var following []string
	asked, _ := demand.ParseReservation(reservation, nil)
	for _, part := range asked.AsAllocated(reservation.Allocations).Parts {
		allocations := reservation.Allocations[part.Key.Request] // Inside a group, each part has exactly one.
		if part.Key.Index < len(allocations) && mayLieInAny(part, allocations[part.Key.Index], bundles) {
			following = append(following, part.Key.String())
		}
	}
	return following
}

// mayLieInAny reports whether a part may be carved from one of some bundles. An allocation does not name its bundle,
// so without a bundle_index this goes by the instance and the cards.
func mayLieInAny(part demand.Part, inner api.Allocation, bundles map[int]api.Allocation) bool {
	if part.Bundle != demand.AnyBundle {
		_, isAmong := bundles[part.Bundle]
		return isAmong
	}
	for _, bundle := range bundles {
		if bundle.Instance == inner.Instance && hasCardsOf(bundle, inner) {
			return true
		}
	}
	return false
}

func hasCardsOf(bundle, inner api.Allocation) bool {
	for _, card := range inner.Devices {
		isSameCard := func(d api.AllocatedDevice) bool { return d.Class == card.Class && d.Index == card.Index }
		if !slices.ContainsFunc(bundle.Devices, isSameCard) {
			return false
		}
	}
	return true
}

func saveFollowing(ctx context.Context, private privateState, parts []string) diag.Diagnostics {
	var encoded []byte // With no value, the key is removed.
	if len(parts) > 0 {
		encoded, _ = json.Marshal(parts) // Strings always encode.
	}
	return private.SetKey(ctx, followingKey, encoded)
}

func savedFollowing(ctx context.Context, private privateState) []string {
	encoded, _ := private.GetKey(ctx, followingKey)
	var parts []string
	if json.Unmarshal(encoded, &parts) != nil {
		return nil
	}
	return parts
}
