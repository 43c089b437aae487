package stored

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// WithInstanceRenamed is the record of a live claim, which has its body, once an instance has another name.
// The claim keeps its version, so that an edit which was planned before still applies.
func WithInstanceRenamed(record store.Record, from, to string) (store.Record, error) {
	if record.Kind == api.KindResourceGroup {
		return withInstanceRenamed[api.ResourceGroup](record, from, to)
	}
	return withInstanceRenamed[api.Reservation](record, from, to)
}

func withInstanceRenamed[T api.Object](record store.Record, from, to string) (store.Record, error) {
	object, parsed := DecodeAndParse[T](record)
	if parsed.Problem != "" { // Encoding it again would lose what could not be read.
		return record, nil
	}
	if record.State == api.StatePending {
		api.ClaimOf(&object).RenamedInstances = renamedInstances(object, parsed, from, to)
	}
	for _, allocations := range allocationLists(object) {
		for i := range allocations {
			if allocations[i].Instance == from {
				allocations[i].Instance = to
			}
		}
	}
	return WithBody(record, object)
}

// renamedInstances maps the names in a waiter's selectors to those that the instances have after one more rename.
// The waiter as parsed has followed the earlier ones.
func renamedInstances[T api.Object](waiter T, parsed state.Object, from, to string) map[string]string {
	written, _ := state.Parse(waiter, nil)
	present := parsed.Claim.Demand.WithInstancesRenamed(map[string]string{from: to})
	names := map[string]string{}
	for i, part := range written.Claim.Demand.Parts {
		presentNames := present.Parts[i].Selector.InstanceNames()
		for j, name := range part.Selector.InstanceNames() {
			if presentNames[j] != name {
				names[name] = presentNames[j]
			}
		}
	}
	return names
}

// allocationLists has the very lists of a claim, in the order of its holds.
func allocationLists(claim api.Object) [][]api.Allocation {
	var lists [][]api.Allocation
	switch claim := claim.(type) {
	case api.Reservation:
		for _, request := range slices.Sorted(maps.Keys(claim.Allocations)) {
			lists = append(lists, claim.Allocations[request])
		}
	case api.ResourceGroup:
		lists = append(lists, claim.Allocations)
	}
	return lists
}
