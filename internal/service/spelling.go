package service

import (
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// spelling is all that differs between reservations and resource groups.
type spelling[T api.Object] interface {
	// Parse reads the object, and fills in what follows from it alone.
	Parse(object *T) (demand.Demand, api.Problems)
	// Group is the id of the resource group that the claim lies inside, or "".
	Group(object T) string
	NamePrefix() string
	// Allocations and SetAllocations take one allocation for each hold, in order.
	Allocations(object T) []api.Allocation
	SetAllocations(object *T, holds []api.Hold, allocations []api.Allocation)
}

type reservations struct{}

func (reservations) Parse(r *api.Reservation) (demand.Demand, api.Problems) {
	d, problems := demand.ParseReservation(*r, nil)
	*r = r.WithDefaults()
	return d, problems
}

func (reservations) Group(r api.Reservation) string { return ptr.Deref(r.ResourceGroup, "") }
func (reservations) NamePrefix() string             { return "rsv-" }

func (reservations) Allocations(r api.Reservation) []api.Allocation {
	var all []api.Allocation
	for _, request := range slices.Sorted(maps.Keys(r.Allocations)) {
		all = append(all, r.Allocations[request]...)
	}
	return all
}

func (reservations) SetAllocations(r *api.Reservation, holds []api.Hold, allocations []api.Allocation) {
	r.Allocations = map[string][]api.Allocation{}
	for i, hold := range holds {
		r.Allocations[hold.Part.Request] = append(r.Allocations[hold.Part.Request], allocations[i])
	}
}

type groups struct{}

func (groups) Parse(g *api.ResourceGroup) (demand.Demand, api.Problems) {
	group, problems := demand.ParseGroup(*g, nil)
	*g = g.WithDefaults()
	g.EffectiveBundles = group.EffectiveBundles
	return group.Demand, problems
}

func (groups) Group(api.ResourceGroup) string                   { return "" }
func (groups) NamePrefix() string                               { return "rgroup-" }
func (groups) Allocations(g api.ResourceGroup) []api.Allocation { return g.Allocations }

func (groups) SetAllocations(g *api.ResourceGroup, _ []api.Hold, allocations []api.Allocation) {
	g.Allocations = allocations
}
