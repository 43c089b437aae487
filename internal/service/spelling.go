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
	// parse reads the object, and fills in what follows from it alone.
	parse(object *T) (demand.Demand, api.Problems)
	claim(object *T) *api.Claim
	// group is the id of the resource group that the claim lies inside, or "".
	group(object T) string
	namePrefix() string
	// allocations and setAllocations take one allocation for each hold, in order.
	allocations(object T) []api.Allocation
	setAllocations(object *T, holds []api.Hold, allocations []api.Allocation)
}

type reservations struct{}

func (reservations) parse(r *api.Reservation) (demand.Demand, api.Problems) {
	d, problems := demand.ParseReservation(*r, nil)
	*r = r.WithDefaults()
	return d, problems
}

func (reservations) claim(r *api.Reservation) *api.Claim { return &r.Claim }
func (reservations) group(r api.Reservation) string      { return ptr.Deref(r.ResourceGroup, "") }
func (reservations) namePrefix() string                  { return "rsv-" }

func (reservations) allocations(r api.Reservation) []api.Allocation {
	var all []api.Allocation
	for _, request := range slices.Sorted(maps.Keys(r.Allocations)) {
		all = append(all, r.Allocations[request]...)
	}
	return all
}

func (reservations) setAllocations(r *api.Reservation, holds []api.Hold, allocations []api.Allocation) {
	r.Allocations = map[string][]api.Allocation{}
	for i, hold := range holds {
		r.Allocations[hold.Part.Request] = append(r.Allocations[hold.Part.Request], allocations[i])
	}
}

type groups struct{}

func (groups) parse(g *api.ResourceGroup) (demand.Demand, api.Problems) {
	group, problems := demand.ParseGroup(*g, nil)
	*g = g.WithDefaults()
	g.EffectiveBundles = group.EffectiveBundles
	return group.Demand, problems
}

func (groups) claim(g *api.ResourceGroup) *api.Claim            { return &g.Claim }
func (groups) group(api.ResourceGroup) string                   { return "" }
func (groups) namePrefix() string                               { return "rgroup-" }
func (groups) allocations(g api.ResourceGroup) []api.Allocation { return g.Allocations }

func (groups) setAllocations(g *api.ResourceGroup, _ []api.Hold, allocations []api.Allocation) {
	g.Allocations = allocations
}
