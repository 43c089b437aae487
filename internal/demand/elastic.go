package demand

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Elastic is a request that takes as many parts as fit at its grant.
type Elastic struct {
	Request     string
	Least, Most int
	// Step is how many parts it adds at a time. Least and Most are multiples of it.
	Step int
}

// nearest is the allowed number of parts that is nearest to a count. Between two steps, it is the smaller.
func (e Elastic) nearest(count int) int {
	count = min(max(count, e.Least), e.Most)
	return count - (count-e.Least)%e.Step
}

// Counts is the number of parts of each request, by the request's name.
type Counts map[string]int

// Counts is the number of parts that the demand lists for each of its requests.
func (d Demand) Counts() Counts {
	counts := Counts{}
	for i := range d.Parts {
		counts[d.Parts[i].Key.Request]++
	}
	return counts
}

// AtCounts is the demand in which each elastic request that has a count is fixed at that count, or at the nearest
// one that its bounds allow. Those requests are no longer elastic. All other requests, and the totals, are unchanged.
//
// So the demand of a claim after an edit is after.AtCounts(before.AsHeld(holds).Counts()).
func (d Demand) AtCounts(counts Counts) Demand {
	if len(d.Elastic) == 0 {
		return d
	}
	fixed := d
	fixed.Elastic = nil
	wanted := Counts{}
	for _, e := range d.Elastic {
		if count, given := counts[e.Request]; given {
			wanted[e.Request] = e.nearest(count)
		} else {
			fixed.Elastic = append(fixed.Elastic, e)
		}
	}
	fixed.Parts = withCounts(d.Parts, wanted)
	return fixed
}

// withCounts is a new list of parts, in which each request that has a count has so many.
func withCounts(parts []Part, counts Counts) []Part {
	size := len(parts)
	for _, count := range counts {
		size += count
	}
	result := make([]Part, 0, size)
	for _, part := range parts {
		count, given := counts[part.Key.Request]
		switch {
		case !given:
			result = append(result, part)
		case part.Key.Index == 0:
			for index := range count {
				part.Key.Index = index
				result = append(result, part)
			}
		}
	}
	return slices.Clip(result)
}

// AtLeast is [Demand.AtCounts] with every elastic request at its least.
func (d Demand) AtLeast() Demand {
	d.Elastic = nil
	return d
}

// AtMost is [Demand.AtCounts] with every elastic request at its most.
func (d Demand) AtMost() Demand {
	counts := Counts{}
	for _, e := range d.Elastic {
		counts[e.Request] = e.Most
	}
	return d.AtCounts(counts)
}

// AsHeld is [Demand.AtCounts] with the numbers of parts that some holds are for.
func (d Demand) AsHeld(holds []api.Hold) Demand {
	if len(d.Elastic) == 0 {
		return d
	}
	counts := Counts{}
	for i := range holds {
		key := holds[i].Part
		counts[key.Request] = max(counts[key.Request], key.Index+1)
	}
	return d.AtCounts(counts)
}

// AsAllocated is [Demand.AtCounts] with the numbers of parts that a reservation's allocations are for.
func (d Demand) AsAllocated(allocations map[string][]api.Allocation) Demand {
	counts := Counts{}
	for _, part := range d.Parts {
		if granted := allocations[part.Key.Request]; part.Key.Index == 0 && len(granted) > 0 {
			counts[part.Key.Request] = part.countIn(granted)
		}
	}
	return d.AtCounts(counts)
}

// countIn is how many parts like this one some allocations serve. A TPU slice has an allocation on each of its hosts.
func (p Part) countIn(allocations []api.Allocation) int {
	if !p.takesSlice() {
		return len(allocations)
	}
	chips := 0
	for _, allocation := range allocations {
		chips += len(allocation.Devices)
	}
	return chips / max(p.Devices[0].Count, 1)
}

// TotalsOfParts adds up only the parts that the demand lists, where Totals counts each elastic request at its most.
func (d Demand) TotalsOfParts() api.Totals {
	return new(checker).totals(api.Root, d)
}

// quantities reads the least and the most parts of a request from its optional selector.
func (c *checker) quantities(at api.Path, s *api.Selector) (least, most int64) {
	if s == nil {
		return 1, 1
	}
	mostAt := at.Field("max_quantity")
	least, leastKnown := c.optionalBetween(at.Field("quantity"), "quantity", s.Quantity, 1, 1, api.MaxParts)
	most, _ = c.optionalBetween(mostAt, "maximum quantity", s.MaxQuantity, least, 1, api.MaxParts)
	if leastKnown && most < least {
		c.failf(mostAt, "Invalid maximum quantity",
			"max_quantity is %d, which is less than the quantity of %d. The quantity is the least that the request "+
				"accepts, so raise max_quantity to %d or more, or lower the quantity.", most, least, least)
	}
	return least, max(least, most)
}

// elasticOf lists the requests that may take more parts than their quantity.
func elasticOf(requests []request) []Elastic {
	var elastic []Elastic
	for _, r := range requests {
		if r.most > r.quantity {
			name := r.part.Key.Request
			elastic = append(elastic, Elastic{Request: name, Least: int(r.quantity), Most: int(r.most), Step: 1})
		}
	}
	return elastic
}
