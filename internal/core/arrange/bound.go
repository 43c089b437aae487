package arrange

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
)

// stepsToBoundDomain is the cost, for each domain, of a bound.
const stepsToBoundDomain = 2 * solve.StepsToVisit

// bound is the least that any placement of some parts in a region can cost. The region's room must cover them.
func (s *search) bound(depth int, region []*domain, parts partSet) cost {
	var c cost
	s.problem.Steps.Spend(len(region) * stepsToBoundDomain)
	fewestNodes, mostNodes := boundNodes(region, parts)
	opened := 0
	for ; depth < len(s.levels); depth++ {
		// A domain that is opened has a narrower one in it that is opened too.
		opened = max(opened, fewestToCover(region, parts.wanted))
		c[depth] = opened
		region = childrenOf(region)
		s.problem.Steps.Spend(len(region) * stepsToBoundDomain)
	}
	fewestNodes = max(fewestNodes, opened)
	if !s.meter.countsParts {
		fewestNodes = 0 // The hosts of a TPU slice do not count for the strategy.
	}
	c[costOfNodes] = min(s.problem.StrategyCost(fewestNodes), s.problem.StrategyCost(mostNodes))
	return c
}

// fewestToCover is how many of some domains it takes, besides the kept ones, to cover each dimension by itself.
func fewestToCover(domains []*domain, wanted room) int {
	kept, others := splitKept(domains)
	wanted = wanted.less(new(roomOf(kept)))
	fewest := 0
	sizes := make([]int64, len(others))
	for dim, left := range wanted {
		if left == 0 {
			continue
		}
		for i, d := range others {
			sizes[i] = d.room[dim]
		}
		slices.Sort(sizes)
		taken := 0
		for ; left > 0 && taken < len(sizes); taken++ {
			left -= sizes[len(sizes)-1-taken]
		}
		fewest = max(fewest, taken)
	}
	return fewest
}

// boundNodes bounds the number of nodes that some parts open in a region.
func boundNodes(region []*domain, parts partSet) (fewest, most int) {
	wanted := parts.wanted
	var largest room
	for _, d := range region {
		wanted = wanted.less(&d.onKeptNodes)
		largest.raiseTo(&d.largestNode)
		most += d.nodes
	}
	for dim, left := range wanted {
		if left > 0 && largest[dim] > 0 {
			fewest = max(fewest, int((left-1)/largest[dim]+1))
		}
	}
	return fewest, min(most, len(parts.parts))
}

// splitKept separates the domains that kept parts are in from the others.
func splitKept(domains []*domain) (kept, others []*domain) {
	others = make([]*domain, 0, len(domains))
	for _, d := range domains {
		if d.isKept {
			kept = append(kept, d)
		} else {
			others = append(others, d)
		}
	}
	return kept, others
}
