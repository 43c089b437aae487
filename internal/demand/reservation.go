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
		c.failf(at, "No request", "A reservation needs at least one request, with a selector, resources or both.")
	}
	if !c.withinPartLimit(at, int64(len(r.Requests))) {
		return d, c.problems
	}
	names := c.requestNames(at, r.Requests)
	var size int64
	for i, request := range r.Requests {
		part, quantity := c.request(at.Index(i), request)
		part.Bundle = c.bundleIndex(at.Index(i), request, r.ResourceGroup != nil)
		if size += quantity * part.hosts(); size <= api.MaxParts {
			for index := range int(quantity) {
				part.Key = api.PartKey{Request: names[i], Index: index}
				d.Parts = append(d.Parts, part)
			}
		}
	}
	c.withinPartLimit(at, size)
	slices.SortStableFunc(d.Parts, func(a, b Part) int { return cmp.Compare(a.Key.Request, b.Key.Request) })
	c.packable(d)
	d.Totals = c.totals(at, d.Parts)
	return d, c.problems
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

// request reads one request as a part and the number of times it is wanted.
func (c *checker) request(at api.Path, r api.Request) (part Part, quantity int64) {
	selectorAt, resourcesAt := at.Field("selector"), at.Field("resources")
	part.Selector, quantity = c.selector(selectorAt, r.Selector), 1
	if r.Selector != nil {
		quantity, _ = c.optionalBetween(selectorAt.Field("quantity"), "quantity", r.Selector.Quantity, 1, 1, api.MaxParts)
	}
	if r.Resources == nil {
		if r.Selector == nil && c.known(selectorAt, resourcesAt) {
			c.failf(at, "Empty request", "A request needs a selector (for whole instances), resources (for a portion of one) or both.")
		}
		part.Whole = r.Selector != nil && c.known(resourcesAt)
		return part, quantity
	}

	before := len(c.problems)
	portion := c.resources(resourcesAt, *r.Resources)
	settled := len(c.problems) == before && r.Resources.Device == nil &&
		c.known(resourcesAt.Field("cpu"), resourcesAt.Field("memory"), resourcesAt.Field("disk"), resourcesAt.Field("gpu"), resourcesAt.Field("device"))
	if settled && portion.asksForNothing() {
		c.failf(resourcesAt, "Resources ask for nothing",
			"Set cpu, memory, disk or gpu above 0, or add a device. To take whole instances, remove resources and keep a selector.")
	}
	part.Amounts = portion.Amounts
	if portion.Device != nil {
		part.Devices = []DeviceNeed{portion.Device.need()}
	}
	return part, quantity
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

// packable refuses what STRICT_PACK could not place on any fleet.
func (c *checker) packable(d Demand) {
	bound := slices.DeleteFunc(slices.Clone(d.Parts), func(p Part) bool { return p.hosts() > 1 || (!p.Whole && p.Amounts == Amounts{} && p.Devices == nil) })
	if d.Strategy == StrictPack && len(bound) > 1 && slices.ContainsFunc(bound, func(p Part) bool { return p.Whole }) {
		c.failf(api.Root.Field("strategy"), "Impossible strategy",
			"STRICT_PACK puts all parts on one instance, but a whole instance leaves no room for another part. "+
				"Choose another strategy; colocate_by keeps instances together.")
	}
}
