package tfschema

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// CPUSetAttribute is the key in an allocation's attributes that has its cores as ranges, if list_cores is false.
// The ranges cannot have a field of their own: see [api.Allocation].
const CPUSetAttribute = "dibs/cpuset"

// WithoutCoreLists returns a copy of a claim whose allocations have their cores only as ranges.
// It returns any other object as it is.
func WithoutCoreLists[T api.Object](object T) T {
	switch claim := any(&object).(type) {
	case *api.Reservation:
		claim.Allocations = maps.Clone(claim.Allocations)
		for request, allocations := range claim.Allocations {
			claim.Allocations[request] = withoutCoreLists(allocations)
		}
	case *api.ResourceGroup:
		claim.Allocations = withoutCoreLists(claim.Allocations)
	}
	return object
}

func withoutCoreLists(allocations []api.Allocation) []api.Allocation {
	allocations = slices.Clone(allocations)
	for i, a := range allocations {
		attributes := map[string]string{}
		maps.Copy(attributes, a.Attributes)
		attributes[CPUSetAttribute] = a.CPUSet
		allocations[i].Attributes = attributes
		allocations[i].Cores = []int{}
	}
	return allocations
}

// OmitsCoreLists reports whether an object is a claim in the form that [WithoutCoreLists] gives.
func OmitsCoreLists(object api.Object) bool {
	return slices.ContainsFunc(api.AllocationsOf(object), func(a api.NamedAllocation) bool {
		_, hasRanges := a.Attributes[CPUSetAttribute]
		return hasRanges
	})
}
