package changes

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// OfParts lists the parts that have other instances or cards in the second version of a claim than in the first.
// Parts that are added or removed are left out, since the fields that ask for them have changed too.
func OfParts(kind api.Kind, before, after json.RawMessage) []api.Change {
	oldLists, newLists := allocationsOf(kind, before), allocationsOf(kind, after)
	var found []api.Change
	for _, request := range slices.Sorted(maps.Keys(newLists)) {
		oldList, newList := oldLists[request], newLists[request]
		for i := range min(len(oldList), len(newList)) {
			from, to := placeOf(oldList[i]), placeOf(newList[i])
			if from != to {
				part := api.PartKey{Request: request, Index: i}
				found = append(found, api.Change{Field: api.AllocationsField + "." + part.String(), From: from, To: to})
			}
		}
	}
	return found
}

// allocationsOf gives a claim's allocations by the name of their request, which is empty for bundles.
func allocationsOf(kind api.Kind, claim json.RawMessage) map[string][]api.Allocation {
	switch kind {
	case api.KindReservation:
		reservation, _ := decode[api.Reservation](claim) // What cannot be read has no parts to compare.
		return reservation.Allocations
	case api.KindResourceGroup:
		group, _ := decode[api.ResourceGroup](claim)
		return map[string][]api.Allocation{"": group.Allocations}
	default:
		return nil
	}
}

// placeOf names an allocation's instance and the indices of its cards, as in "gpu-01[0-3]".
func placeOf(allocation api.Allocation) string {
	if len(allocation.Devices) == 0 {
		return allocation.Instance
	}
	indices := make([]int, len(allocation.Devices))
	for i, device := range allocation.Devices {
		indices[i] = device.Index
	}
	return shortened(allocation.Instance + "[" + cpuset.New(indices...).String() + "]")
}
