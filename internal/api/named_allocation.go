package api

import (
	"maps"
	"slices"
	"strconv"
)

// NamedAllocation is an allocation, with the name of its request or the index of its bundle.
type NamedAllocation struct {
	Name string
	Allocation
}

// AllocationsOf lists what a reservation or a resource group got, by name or by index.
func AllocationsOf(claim Object) []NamedAllocation {
	var named []NamedAllocation
	switch claim := claim.(type) {
	case Reservation:
		for _, name := range slices.Sorted(maps.Keys(claim.Allocations)) {
			for _, allocation := range claim.Allocations[name] {
				named = append(named, NamedAllocation{name, allocation})
			}
		}
	case ResourceGroup:
		for i, allocation := range claim.Allocations {
			named = append(named, NamedAllocation{strconv.Itoa(i), allocation})
		}
	}
	return named
}
