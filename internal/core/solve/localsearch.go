package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

const (
	// maxLocalSearch bounds the parts, and the nodes, of a local search. One round is
	// quadratic in them, so with more its budget would allow too few rounds to help.
	maxLocalSearch = 512
	// maxPairedItems is the most items that a bin may have for pairs of them to be exchanged. A bin with
	// more has enough single items to choose from, and too many pairs.
	maxPairedItems = 6
	// stepsToRateExchange is the cost of working out what one exchange would change.
	stepsToRateExchange = 3
)

// These two were chosen on gangs like those of BenchmarkTightGangs, drawn from other seeds.
const (
	// basePenalty is the penalty for the slightest overload, where an overload of one average part adds 1.
	// It makes the search gather the overload in few bins, and not spread it thinly over all.
	basePenalty = 0.3
	// weightRetention is how much of what a weight has gained it keeps, each time that another is raised.
	weightRetention = 0.99
)

// localSearch looks for a placement of a large claim that barely fits, for which backtracking is too slow.
// It uses the breakout method (Morris, 1993), with weights that decay.
//
// It puts every part in some bin, even if that overloads the bin. Each resource that a bin has too little of
// costs a penalty, times a weight. The search then exchanges up to two parts of an overloaded bin for up to
// two of another bin, whenever that lowers the sum of the penalties. If no exchange does, it raises the
// weights of what is overloaded, until one does. Failing proves nothing.
//
// Pairs matter when no card is spare. One part can then only be exchanged for another with as many cards.
//
// Each product of floats is converted before it is added to anything. That forbids a fused multiply-add,
// which only some processors would use, so all of them find the same placement.
type localSearch struct {
	problem *Problem
	bins    []weightedBin
	// perAveragePart converts an amount of each resource to a number of average parts.
	perAveragePart [len(resourceVector{})]float64
	// nextPartner is the bin with which the next exchange is tried first, so that all are tried equally often.
	nextPartner int
}

// weightedBin is a node or bundle with what its items leave, which is negative where it is overloaded.
type weightedBin struct {
	state  *ledger.NodeState
	items  []*item
	left   resourceVector
	weight [len(resourceVector{})]float64
	// subsets has the ways to choose items for an exchange. The first is empty.
	subsets []subset
}

// item is one part.
type item struct {
	shape   *Shape
	takes   resourceVector
	allowed []bool // by bin
}

// subset is none, one or two of the items of a bin.
type subset struct {
	items [2]*item // nil where there is none
	takes resourceVector
}

// exchange moves a subset out of an overloaded bin to a partner, and takes in a subset from there.
type exchange struct {
	out, in subset
	partner int
}

// searchLocally uses the claim's own nodes, and the first maxOpened of the other hosts.
func (hs *hostSet) searchLocally(hosts []*host, maxOpened int) []assignment {
	p := hs.problem
	parts := CountParts(p.Shapes)
	s := &localSearch{problem: p}
	for dim, wanted := range hs.totals.wanted {
		s.perAveragePart[dim] = float64(parts) / float64(max(wanted, 1))
	}
	opened := 0
	for _, h := range hosts {
		if !h.kept {
			opened++
		}
		if opened <= maxOpened {
			s.addBins(h)
		}
	}
	tooLarge := len(s.bins) > maxLocalSearch || parts > maxLocalSearch
	if len(s.bins) < 2 || tooLarge || p.Shapes[0].Part.Whole {
		return nil
	}
	var assignments []assignment
	p.Steps.Within(localSearchSteps, func() {
		if s.addItems() {
			assignments = s.run()
		}
	})
	return assignments
}

func (s *localSearch) addBins(h *host) {
	for _, c := range h.candidates {
		b := weightedBin{state: c.state, left: c.offer}
		for dim := range b.weight {
			b.weight[dim] = 1
		}
		s.bins = append(s.bins, b)
	}
}

// addItems puts each part where it adds the least penalty. It reports false if a part has nowhere to go.
func (s *localSearch) addItems() bool {
	fitter := s.problem.newFitter()
	for _, sh := range s.problem.Shapes {
		allowed := make([]bool, len(s.bins))
		for i := range s.bins {
			allowed[i] = fitter.CanTake(s.bins[i].state, sh)
		}
		if !slices.Contains(allowed, true) {
			return false
		}
		for range sh.Count() {
			it := &item{sh, vectorOf(sh), allowed}
			s.cheapestBinFor(it).add(it)
		}
	}
	for i := range s.bins {
		s.bins[i].listSubsets()
	}
	return true
}

func (s *localSearch) cheapestBinFor(it *item) *weightedBin {
	var cheapest *weightedBin
	var leastRise float64
	for i, allowed := range it.allowed {
		if !allowed {
			continue
		}
		b := &s.bins[i]
		rise := s.penaltyAfter(b, &it.takes, &resourceVector{}) - s.penalty(b)
		if cheapest == nil || rise < leastRise {
			cheapest, leastRise = b, rise
		}
	}
	return cheapest
}

func (s *localSearch) run() []assignment {
	for s.problem.Steps.Spend(len(s.bins)) {
		overloaded := false
		for i := range s.bins {
			if s.bins[i].left.covers(&resourceVector{}) {
				continue
			}
			overloaded = true
			if x, found := s.findExchange(i); found {
				s.bins[i].replace(x.out, x.in)
				s.bins[x.partner].replace(x.in, x.out)
			} else {
				s.raiseWeights(&s.bins[i])
			}
		}
		if overloaded {
			continue
		}
		if assignments := s.assignCards(); assignments != nil {
			return assignments
		}
	}
	return nil
}

// findExchange goes round the other bins, until it finds one with which an exchange lowers the penalties.
func (s *localSearch) findExchange(from int) (exchange, bool) {
	for range s.bins {
		partner := s.nextPartner
		s.nextPartner = (partner + 1) % len(s.bins)
		exchanges := len(s.bins[from].subsets) * len(s.bins[partner].subsets)
		if partner == from || !s.problem.Steps.Spend(exchanges*stepsToRateExchange) {
			continue
		}
		if x, found := s.bestExchange(from, partner); found {
			return x, true
		}
	}
	return exchange{}, false
}

// bestExchange is the exchange that lowers the penalties of two bins most. It reports false if none lowers them.
func (s *localSearch) bestExchange(from, partner int) (best exchange, found bool) {
	a, b := &s.bins[from], &s.bins[partner]
	least := s.penalty(a) + s.penalty(b)
	for i := 1; i < len(a.subsets); i++ {
		out := &a.subsets[i]
		if !out.isAllowedIn(partner) {
			continue
		}
		for j := range b.subsets {
			in := &b.subsets[j]
			penalty := s.penaltyAfter(a, &in.takes, &out.takes)
			if penalty >= least {
				continue
			}
			penalty += s.penaltyAfter(b, &out.takes, &in.takes)
			if penalty < least && in.isAllowedIn(from) {
				least = penalty
				best, found = exchange{*out, *in, partner}, true
			}
		}
	}
	return best, found
}

func (s *localSearch) penalty(b *weightedBin) float64 {
	return s.penaltyAfter(b, &resourceVector{}, &resourceVector{})
}

// penaltyAfter is the weighted penalty that a bin would have if some amounts came in and others went out.
func (s *localSearch) penaltyAfter(b *weightedBin, in, out *resourceVector) float64 {
	var penalty float64
	for dim := range b.left {
		if overload := in[dim] - out[dim] - b.left[dim]; overload > 0 {
			inParts := float64(float64(overload) * s.perAveragePart[dim])
			penalty += float64(b.weight[dim] * (basePenalty + inParts))
		}
	}
	return penalty
}

// raiseWeights makes the overload of a bin count for more, and lets all weights decay towards 1.
func (s *localSearch) raiseWeights(overloaded *weightedBin) {
	for dim, left := range overloaded.left {
		if left < 0 {
			overloaded.weight[dim]++
		}
	}
	for i := range s.bins {
		weights := &s.bins[i].weight
		for dim := range weights {
			weights[dim] = 1 + float64((weights[dim]-1)*weightRetention)
		}
	}
}

// assignCards fits the items on real cards. Sums can fit where cards do not. It then
// marks that bin as slightly overloaded, so that the search goes on, and returns nil.
func (s *localSearch) assignCards() []assignment {
	fitter := s.problem.newFitter()
	var assignments []assignment
	for i := range s.bins {
		b := &s.bins[i]
		space := newBin(b.state)
		slices.SortFunc(b.items, func(x, y *item) int { return largerFirst(x.shape, y.shape) })
		for _, it := range b.items {
			taken, fits := fitter.take(space, it.shape)
			if !fits {
				dim := dimParts
				if it.takes[dimCards] > 0 {
					dim = dimCards
				}
				b.left[dim] = -1
				return nil
			}
			assignments = append(assignments, taken)
		}
	}
	return assignments
}

func (b *weightedBin) add(it *item) {
	b.items = append(b.items, it)
	b.left = b.left.minus(&it.takes)
}

// replace takes some items out of the bin, and puts others in.
func (b *weightedBin) replace(out, in subset) {
	b.items = slices.DeleteFunc(b.items, func(it *item) bool { return slices.Contains(out.items[:], it) })
	for dim, takes := range out.takes {
		b.left[dim] += takes
	}
	for _, it := range in.items {
		if it != nil {
			b.add(it)
		}
	}
	b.listSubsets()
}

func (b *weightedBin) listSubsets() {
	b.subsets = append(b.subsets[:0], subset{})
	for _, it := range b.items {
		b.subsets = append(b.subsets, subset{[2]*item{it}, it.takes})
	}
	if len(b.items) > maxPairedItems {
		return
	}
	for i, second := range b.items {
		for _, first := range b.items[:i] {
			b.subsets = append(b.subsets, subset{[2]*item{first, second}, first.takes.plus(second.takes)})
		}
	}
}

func (s *subset) isAllowedIn(bin int) bool {
	for _, it := range s.items {
		if it != nil && !it.allowed[bin] {
			return false
		}
	}
	return true
}
