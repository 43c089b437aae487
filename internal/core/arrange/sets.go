package arrange

import (
	"cmp"
	"slices"
)

// candidate is a domain that could complete a set, with a bound on the cost of a placement in that set.
type candidate struct {
	domain *domain
	bound  cost
}

// compare puts first the candidate that may serve best and, of equal ones, that with the least room.
func (c candidate) compare(other candidate) int {
	return cmp.Or(c.bound.compare(other.bound), c.domain.free.compare(&other.domain.free))
}

// completions lists those of some domains whose room, with that of the chosen ones, covers some parts.
func (s *search) completions(depth int, chosen, among []*domain, parts partSet) []candidate {
	s.problem.Steps.Spend(len(chosen) + len(among))
	left := parts.wanted.less(new(roomOf(chosen)))
	var candidates []candidate
	for _, d := range among {
		mayComplete := d.room.covers(&left) && (len(chosen) > 0 || parts.allReach(d))
		if mayComplete && !s.problem.Steps.Exhausted() {
			candidates = append(candidates, candidate{d, s.bound(depth, with(chosen, d), parts)})
		}
	}
	slices.SortStableFunc(candidates, candidate.compare)
	return candidates
}

func with(set []*domain, d *domain) []*domain { return append(slices.Clip(set), d) }

// allowedByKept lists the domains of a region that parts may go to under the rule same.
func (s *search) allowedByKept(depth int, region []*domain) []*domain {
	if len(s.levels[depth].keptGroups) == 0 {
		return region
	}
	kept, _ := splitKept(region)
	return kept
}

// placeInOne places some parts in one domain of a region.
func (s *search) placeInOne(depth int, region []*domain, parts partSet) *placement {
	var best *placement
	// winner has the domain of the best placement, with its true cost for a bound.
	var winner candidate
	try := func(c candidate) {
		found := s.placeInSet(depth, []*domain{c.domain}, parts)
		if found != nil && (best == nil || (candidate{c.domain, found.cost}).compare(winner) < 0) {
			best, winner = found, candidate{c.domain, found.cost}
		}
	}

	candidates := s.completions(depth, nil, s.allowedByKept(depth, region), parts)
	for best == nil && len(candidates) > 0 && !s.problem.Steps.Exhausted() {
		try(candidates[0])
		candidates = candidates[1:]
	}
	if best == nil || !s.problem.WantsBest() {
		return best
	}
	s.improve(func() {
		for _, c := range candidates {
			if c.compare(winner) >= 0 || s.problem.Steps.Exhausted() {
				return
			}
			try(c)
		}
	})
	return best
}

// placeInFewest places some parts in as few domains of a region as it can, besides the kept ones.
func (s *search) placeInFewest(depth int, region []*domain, parts partSet) *placement {
	if !s.problem.WantsBest() {
		return s.placeInSet(depth, region, parts)
	}
	kept, others := splitKept(region)
	slices.SortStableFunc(others, func(a, b *domain) int { return b.room.compare(&a.room) })
	sets := setSearch{search: s, depth: depth, parts: parts, least: s.bound(depth, region, parts)}
	if s.problem.IsGreedy() {
		sets.growGreedily(kept, others)
	} else {
		sets.try(region) // If that fails, no smaller set can help.
	}
	if sets.best == nil {
		return nil
	}
	s.improve(func() {
		for size := sets.least[depth]; size <= sets.best.cost[depth] && sets.goesOn(); size++ {
			sets.tryEachSet(kept, others, size)
		}
	})
	return sets.best
}

// setSearch looks for the best set of domains of one level.
type setSearch struct {
	*search
	depth int
	parts partSet
	// least is a bound on the cost in any set.
	least cost
	best  *placement
}

func (s *setSearch) try(set []*domain) {
	s.best = better(s.best, s.placeInSet(s.depth, set, s.parts))
}

func (s *setSearch) goesOn() bool { return s.mayImprove(s.best, s.least) }

// growGreedily adds to the chosen domains the one that covers most of what is left, until one can complete the
// set. Should the parts not fit there, it goes on adding domains, twice as many each time.
func (s *setSearch) growGreedily(chosen, others []*domain) {
	left := s.parts.wanted.less(new(roomOf(chosen)))
	others = slices.Clone(others)
	for left != (room{}) && len(others) > 0 && !s.problem.Steps.Exhausted() {
		next := s.greedyChoice(chosen, others, &left)
		chosen = append(chosen, others[next])
		left = left.less(&others[next].room)
		others = slices.Delete(others, next, next+1)
	}
	s.try(chosen)
	for more := 1; s.best == nil && len(others) > 0 && !s.problem.Steps.Exhausted(); more *= 2 {
		added := min(more, len(others))
		chosen = append(chosen, others[:added]...)
		others = others[added:]
		s.try(chosen)
	}
}

// greedyChoice is the index of the next domain to choose.
func (s *setSearch) greedyChoice(chosen, others []*domain, left *room) int {
	if last := s.completions(s.depth, chosen, others, s.parts); len(last) > 0 {
		return slices.Index(others, last[0].domain)
	}
	best := 0
	bestShare := others[0].room.shareOf(left)
	for i, d := range others {
		if share := d.room.shareOf(left); share > bestShare {
			best, bestShare = i, share
		}
	}
	return best
}

// tryEachSet adds so many of the other domains to the chosen ones, in every way that could beat the best placement.
func (s *setSearch) tryEachSet(chosen, others []*domain, size int) {
	left := s.parts.wanted.less(new(roomOf(chosen)))
	switch size {
	case 0:
		s.try(chosen)
	case 1:
		for _, c := range s.completions(s.depth, chosen, others, s.parts) {
			if s.mayImprove(s.best, c.bound) {
				s.try(with(chosen, c.domain))
			}
		}
	default:
		for ; len(others) >= size && s.goesOn(); others = others[1:] {
			s.problem.Steps.Spend(len(others) * stepsToBoundDomain)
			if total := roomOf(others); !total.covers(&left) || fewestToCover(others, left) > size {
				return
			}
			s.tryEachSet(with(chosen, others[0]), others[1:], size-1)
		}
	}
}
