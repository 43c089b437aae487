package api

import (
	"maps"
	"slices"
	"strconv"
)

// Part is an allocation, with the name of its request or the index of its bundle.
type Part struct {
	Name string
	Allocation
}

// PartsOf lists what a reservation or a resource group got, by name or by index.
func PartsOf(claim Object) []Part {
	var parts []Part
	switch claim := claim.(type) {
	case Reservation:
		for _, name := range slices.Sorted(maps.Keys(claim.Allocations)) {
			for _, allocation := range claim.Allocations[name] {
				parts = append(parts, Part{name, allocation})
			}
		}
	case ResourceGroup:
		for i, allocation := range claim.Allocations {
			parts = append(parts, Part{strconv.Itoa(i), allocation})
		}
	}
	return parts
}
