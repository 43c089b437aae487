package coretest

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"

// MostCounts is the counts that an elastic demand should get, or nil if its least parts do not fit. It tries each
// count of each request from the largest down, and so does not assume that fewer parts are easier to place.
func (o Oracle) MostCounts(d demand.Demand) demand.Counts {
	if !o.decide(d.AtLeast(), nil).fits {
		return nil
	}
	counts := d.Counts()
	for _, e := range d.Elastic {
		counts[e.Request] = e.Most
		for counts[e.Request] > e.Least && !o.decide(d.AtCounts(counts), nil).fits {
			counts[e.Request] -= e.Step
		}
	}
	return counts
}
