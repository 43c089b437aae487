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
		c.failf(at, "No request",
			"A reservation needs at least one request. Add one, with a selector, resources or both.")
	}
	if !c.withinPartLimit(at, int64(len(r.Requests))) {
		return d, c.problems
	}
	requests := c.requests(at, r)
	if d.Strategy == StrictPack {
		c.fitOneInstance(requests)
	}
	d.Parts = c.expand(at, requests)
	// Requests with one name would each grow by the count of all, beyond the limit on parts.
	if d.Parts != nil && haveDistinctNames(requests) {
		d.Elastic = elasticOf(requests)
	}
	c.fitTopology(at, &d)
	d.Totals = c.totals(at, d.AtMost())
	return d, c.problems
}

// A request is a part, and the number of times that it is wanted.
type request struct {
	part     Part
	quantity int64
	// most is the max_quantity, or the quantity if there is none.
	most int64
	// maybeSlice is set unless the request is known not to take a TPU slice,
	// which may be exempt from the strategy.
	maybeSlice bool
}

// requests reads the requests of a reservation, and sorts them by name.
func (c *checker) requests(at api.Path, r api.Reservation) []request {
	names := c.requestNames(at, r.Requests)
	requests := make([]request, len(r.Requests))
	for i, written := range r.Requests {
		if c.full() {
			return nil
		}
		requests[i] = c.request(at.Index(i), written)
		requests[i].part.Key.Request = names[i]
		if r.ResourceGroup != nil {
			c.checkInsideGroup(at.Index(i), written)
		} else {
			c.checkOutsideGroup(at.Index(i), written)
		}
		requests[i].part.Bundle = c.bundleIndex(at.Index(i).Field("bundle_index"), written.BundleIndex)
	}
	c.cardsAreNamedOnce(at, requests)
	slices.SortStableFunc(requests, func(a, b request) int {
		return cmp.Compare(a.part.Key.Request, b.part.Key.Request)
	})
	return requests
}

// haveDistinctNames reports whether no two of the sorted requests have one name.
func haveDistinctNames(requests []request) bool {
	for i := 1; i < len(requests); i++ {
		if requests[i].part.Key.Request == requests[i-1].part.Key.Request {
			return false
		}
	}
	return true
}

// expand repeats the part of each request as often as its quantity says.
// It returns nil if there would be too many parts with each request at its most.
func (c *checker) expand(at api.Path, requests []request) []Part {
	var size int64
	for _, r := range requests {
		size += r.most * r.part.hosts()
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

// requestNames returns the name of each request, and checks that no two are the same.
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
				"Only a lone request may omit its name, which is the key of its allocations. "+
					"Name each of the %d requests.",
				len(requests))
			continue
		case c.name(nameAt, "request name", names[i]) && taken[names[i]]:
			detail := "Another request is named " + spell.Quote(names[i]) + ". Rename one."
			c.fail(nameAt, "Duplicate request name", detail, api.Hint{ID: api.HintRepeatRequest})
		}
		taken[names[i]] = true
	}
	return names
}

// request reads the selector and the resources of one request.
func (c *checker) request(at api.Path, written api.Request) request {
	selectorAt := at.Field("selector")
	resourcesAt := at.Field("resources")
	r := request{part: Part{Selector: c.selector(selectorAt, written.Selector)}}
	r.quantity, r.most = c.quantities(selectorAt, written.Selector)
	switch {
	case written.Resources != nil:
		r.part.Amounts, r.part.Devices = c.portion(resourcesAt, *written.Resources)
		deviceUnknown := !c.known(resourcesAt.Field("device"))
		deviceUnread := written.Resources.Device != nil && r.part.Devices == nil
		r.maybeSlice = r.part.takesSlice() || deviceUnknown || deviceUnread
		c.indicesSuitSelector(at, written, r)
	case !c.known(resourcesAt):
		r.maybeSlice = true
	case written.Selector == nil && c.known(selectorAt):
		c.failf(at, "Empty request",
			"This request asks for nothing. "+
				"Add a selector (for whole instances), resources (for a portion of one) or both.")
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
		return p.Amounts, []DeviceNeed{p.need()}
	}
	allValid := c.failures == before
	allKnown := c.known(at.Field("cpu"), at.Field("memory"), at.Field("disk"), at.Field("gpu"), at.Field("device"))
	empty := r.Device == nil && p.CPUMillis == 0 && p.MemoryBytes == 0 && p.DiskBytes == 0
	if allValid && allKnown && empty {
		c.fail(at, "Resources ask for nothing",
			"This request would hold nothing.", api.Hint{ID: api.HintAskForResources, Field: at})
	}
	return p.Amounts, nil
}

// checkInsideGroup checks a request of a reservation that names a resource group.
func (c *checker) checkInsideGroup(at api.Path, r api.Request) {
	if r.Selector != nil && r.Resources == nil && c.known(at.Field("resources")) {
		c.failf(at.Field("selector"), "Whole instance inside a group",
			"A resource group holds portions of instances, so a request inside it needs resources. "+
				"Add them, or remove resource_group.")
	}
}

// checkOutsideGroup checks a request of a reservation that names no resource group.
func (c *checker) checkOutsideGroup(at api.Path, r api.Request) {
	if r.BundleIndex != nil && c.known(api.Root.Field("resource_group")) {
		c.failf(at.Field("bundle_index"), "Bundle index without a group",
			"bundle_index names a bundle of a resource group. Set resource_group, or remove bundle_index.")
	}
}

// bundleIndex reads an optional bundle index. It returns [AnyBundle] for none.
func (c *checker) bundleIndex(at api.Path, given *int64) int {
	index, _ := c.optionalBetween(at, "bundle index", given, AnyBundle, 0, api.MaxParts-1)
	return int(index)
}

// fitOneInstance refuses what STRICT_PACK could not place on any fleet.
func (c *checker) fitOneInstance(requests []request) {
	var parts int64
	whole := false
	for _, r := range requests {
		if !r.maybeSlice {
			parts += r.quantity
			whole = whole || r.part.Whole
		}
	}
	if whole && parts > 1 {
		const detail = "STRICT_PACK puts all parts on one instance, " +
			"but a whole instance leaves no room for another part. Choose another strategy."
		c.fail(api.Root.Field("strategy"), "Impossible strategy", detail, api.Hint{ID: api.HintColocate})
	}
}
