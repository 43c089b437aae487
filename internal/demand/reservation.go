package demand

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// ParseReservation reads a reservation.
func ParseReservation(r api.Reservation, unknown Unknown) (Demand, api.Problems) {
	c := checker{unknown: unknown}
	d := c.claim(r.Claim)
	c.optionalName(api.Root.Field("resource_group"), "resource group id", r.ResourceGroup)

	at := api.Root.Field("requests")
	if len(r.Requests) == 0 {
		c.failf(at, "No request", "A reservation needs at least one request. Add one, with a selector, resources or both.")
	}
	if !c.withinPartLimit(at, int64(len(r.Requests))) {
		return d, c.problems
	}
	requests := c.requests(at, r)
	if d.Strategy == StrictPack {
		c.fitOneInstance(requests)
	}
	d.Parts = c.expand(at, requests)
	d.Totals = c.totals(at, d)
	return d, c.problems
}

// A request is a part, and the number of times that it is wanted.
type request struct {
	part     Part
	quantity int64
	// maybeSlice is set unless the request is known not to take a TPU slice,
	// which may be exempt from the strategy.
	maybeSlice bool
}

func (c *checker) requests(at api.Path, r api.Reservation) []request {
	names := c.requestNames(at, r.Requests)
	requests := make([]request, len(r.Requests))
	for i, written := range r.Requests {
		if c.full() {
			return nil
		}
		requests[i] = c.request(at.Index(i), written)
		requests[i].part.Key.Request = names[i]
		requests[i].part.Bundle = c.bundleIndex(at.Index(i), written, r.ResourceGroup != nil)
	}
	slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(a.part.Key.Request, b.part.Key.Request) })
	return requests
}

// expand repeats each request's part, having first counted them all.
func (c *checker) expand(at api.Path, requests []request) []Part {
	var size int64
	for _, r := range requests {
		size += r.quantity * r.part.hosts()
	}
	if !c.withinPartLimit(at, size) {
		return nil
	}
	var parts []Part
	for _, r := range requests {
		for index := range int(r.quantity) {
			r.part.Key.Index = index
			parts = append(parts, r.part)
		}
	}
	return parts
}

// RequestName is the key of a request's allocations.
func RequestName(r api.Request) string { return ptr.Deref(r.Name, api.DefaultRequest) }

func (c *checker) requestNames(at api.Path, requests []api.Request) []string {
	names := make([]string, len(requests))
	taken := make(map[string]bool, len(requests))
	for i, request := range requests {
		nameAt := at.Index(i).Field("name")
		names[i] = RequestName(request)
		switch {
		case !c.known(nameAt):
			continue
		case request.Name == nil && len(requests) > 1:
			c.failf(nameAt, "Request without a name",
				"Only a lone request may omit its name, which is the key of its allocations. Name each of the %d requests.", len(requests))
			continue
		case c.name(nameAt, "request name", names[i]) && taken[names[i]]:
			c.failf(nameAt, "Duplicate request name",
				"Another request is named %s. Rename one or, for several alike, set the quantity of a selector.", spell.Quote(names[i]))
		}
		taken[names[i]] = true
	}
	return names
}

func (c *checker) request(at api.Path, written api.Request) request {
	selectorAt, resourcesAt := at.Field("selector"), at.Field("resources")
	r := request{part: Part{Selector: c.selector(selectorAt, written.Selector)}, quantity: 1}
	if written.Selector != nil {
		r.quantity, _ = c.optionalBetween(selectorAt.Field("quantity"), "quantity", written.Selector.Quantity, 1, 1, api.MaxParts)
	}
	switch {
	case written.Resources != nil:
		r.part.Amounts, r.part.Devices = c.portion(resourcesAt, *written.Resources)
		r.maybeSlice = r.part.takesSlice() || !c.known(resourcesAt.Field("device")) || (written.Resources.Device != nil && r.part.Devices == nil)
	case !c.known(resourcesAt):
		r.maybeSlice = true
	case written.Selector == nil && c.known(selectorAt):
		c.failf(at, "Empty request", "This request asks for nothing. Add a selector (for whole instances), resources (for a portion of one) or both.")
	default:
		r.part.Whole = true
	}
	return r
}

// portion reads the resources of a request, which must ask for something.
func (c *checker) portion(at api.Path, r api.Resources) (Amounts, []DeviceNeed) {
	before := c.failures
	p := c.resources(at, r)
	if p.Device != nil {
		return p.Amounts, []DeviceNeed{p.Device.need()}
	}
	settled := c.failures == before && r.Device == nil &&
		c.known(at.Field("cpu"), at.Field("memory"), at.Field("disk"), at.Field("gpu"), at.Field("device"))
	if settled && p.CPUMillis == 0 && p.MemoryBytes == 0 && p.DiskBytes == 0 {
		c.failf(at, "Resources ask for nothing",
			"Set cpu, memory, disk or gpu above 0, or add a device. To take whole instances, remove resources and keep a selector.")
	}
	return p.Amounts, nil
}

func (c *checker) bundleIndex(at api.Path, r api.Request, inGroup bool) int {
	indexAt := at.Field("bundle_index")
	if r.BundleIndex != nil && !inGroup && c.known(api.Root.Field("resource_group")) {
		c.failf(indexAt, "Bundle index without a group", "bundle_index names a bundle of a resource group. Set resource_group, or remove bundle_index.")
	}
	if inGroup && r.Selector != nil && r.Resources == nil && c.known(at.Field("resources")) {
		c.failf(at.Field("selector"), "Whole instance inside a group",
			"A resource group holds portions of instances, so a request inside it needs resources. Add them, or remove resource_group.")
	}
	index, _ := c.optionalBetween(indexAt, "bundle index", r.BundleIndex, AnyBundle, 0, api.MaxParts-1)
	return int(index)
}

// fitOneInstance refuses what STRICT_PACK could not place on any fleet.
func (c *checker) fitOneInstance(requests []request) {
	var parts int64
	whole := false
	for _, r := range requests {
		if !r.maybeSlice {
			parts, whole = parts+r.quantity, whole || r.part.Whole
		}
	}
	if whole && parts > 1 {
		c.failf(api.Root.Field("strategy"), "Impossible strategy",
			"STRICT_PACK puts all parts on one instance, but a whole instance leaves no room for another part. "+
				"Choose another strategy; colocate_by keeps instances together.")
	}
}
