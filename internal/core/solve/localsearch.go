package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

const (
	// maxLocalSearch bounds the parts, and the nodes, of a local search. One round is
	// quadratic in them, so with more its budget would allow too few rounds to help.
	maxLocalSearch = 512
	// stepsToRateMove is the cost of working out what one move or swap would change.
	stepsToRateMove = 3
)

// localSearch looks for a placement of a large claim that barely fits, where backtracking
// gets lost. It uses the breakout method (Morris, 1993). It puts every part somewhere, even
// if that overloads nodes, and then moves and swaps parts to reduce the weighted overload.
// Whenever no move helps, it raises the weights of what is overloaded. Failing proves nothing.
type localSearch struct {
	problem *Problem
	wanted  resourceVector
	bins    []weightedBin
	items   []item
}

// weightedBin is a node or bundle with what its items leave, which is negative where it is overloaded.
type weightedBin struct {
	state  *ledger.NodeState
	left   resourceVector
	weight [len(resourceVector{})]float64
}

// item is one part, and the bin that it is in.
type item struct {
	shape   *Shape
	takes   resourceVector
	allowed []bool // by bin
	bin     int
}

// searchLocally uses the claim's own nodes, and the first maxOpened of the other hosts.
func (d *domain) searchLocally(hosts []*host, maxOpened int) []assignment {
	p := d.problem
	s := &localSearch{problem: p, wanted: d.totals.wanted}
	opened := 0
	for _, h := range hosts {
		if !h.kept {
			opened++
		}
		if opened <= maxOpened {
			s.addBins(h)
		}
	}
	tooLarge := len(s.bins) > maxLocalSearch || CountParts(p.Shapes) > maxLocalSearch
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

// addBins weights each dimension by the inverse of the claim's total, which makes them comparable.
func (s *localSearch) addBins(h *host) {
	for _, c := range h.candidates {
		b := weightedBin{state: c.state, left: c.offer}
		for dim, wanted := range s.wanted {
			b.weight[dim] = 1 / float64(max(wanted, 1))
		}
		s.bins = append(s.bins, b)
	}
}

// addItems puts each part where it adds the least overload. It reports false if a part has nowhere to go.
func (s *localSearch) addItems() bool {
	fitter := s.problem.newFitter()
	var nothing resourceVector
	for _, sh := range s.problem.Shapes {
		it := item{shape: sh, takes: vectorOf(sh)}
		for i := range s.bins {
			it.allowed = append(it.allowed, fitter.canTake(s.bins[i].state, sh))
		}
		firstAllowed := slices.Index(it.allowed, true)
		if firstAllowed < 0 {
			return false
		}
		overloadIn := func(bin int) float64 { return s.bins[bin].overloadChange(&it.takes, &nothing) }
		for range sh.Count() {
			it.bin = firstAllowed
			for i, allowed := range it.allowed {
				if allowed && overloadIn(i) < overloadIn(it.bin) {
					it.bin = i
				}
			}
			s.bins[it.bin].exchange(&it.takes, &nothing)
			s.items = append(s.items, it)
		}
	}
	return true
}

// overloadChange is how much the weighted overload would grow if one item came in and another went out.
func (b *weightedBin) overloadChange(in, out *resourceVector) float64 {
	var change float64
	for dim, left := range b.left {
		next := left + (out[dim] - in[dim])
		if min(left, next) < 0 {
			// The outer conversion forbids a fused multiply-add, which only some processors would use.
			change += float64(b.weight[dim] * float64(min(left, 0)-min(next, 0)))
		}
	}
	return change
}

func (b *weightedBin) exchange(in, out *resourceVector) {
	for dim := range b.left {
		b.left[dim] += out[dim] - in[dim]
	}
}

func (s *localSearch) run() []assignment {
	for s.problem.Steps.Spend(len(s.bins)) {
		overloaded := false
		for i := range s.bins {
			if !s.bins[i].left.covers(&resourceVector{}) {
				overloaded = true
				s.relieve(i)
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

// swap takes one item out of an overloaded bin, and another in. A plain move takes in an empty item.
type swap struct {
	out, in *item
	to      int // the bin that out goes to
	change  float64
}

// relieve makes the best move or swap out of a bin. If none helps, it raises the bin's weights.
func (s *localSearch) relieve(from int) {
	best := s.bestSwap(from)
	if best.out == nil {
		s.raiseWeights(&s.bins[from])
		return
	}
	s.bins[from].exchange(&best.in.takes, &best.out.takes)
	s.bins[best.to].exchange(&best.out.takes, &best.in.takes)
	best.out.bin = best.to
	best.in.bin = from
}

// bestSwap returns the zero swap if none reduces the overload.
func (s *localSearch) bestSwap(from int) swap {
	var best swap
	consider := func(out, in *item, to int) {
		if to == from || !out.allowed[to] || !in.allowed[from] {
			return
		}
		change := s.bins[from].overloadChange(&in.takes, &out.takes) + s.bins[to].overloadChange(&out.takes, &in.takes)
		if change < best.change {
			best = swap{out, in, to, change}
		}
	}
	empty := &item{allowed: slices.Repeat([]bool{true}, len(s.bins))}
	for i := range s.items {
		out := &s.items[i]
		if out.bin != from || !s.problem.Steps.Spend(stepsToRateMove*(len(s.bins)+len(s.items))) {
			continue
		}
		for to := range s.bins {
			consider(out, empty, to)
		}
		for j := range s.items {
			consider(out, &s.items[j], s.items[j].bin)
		}
	}
	return best
}

func (s *localSearch) raiseWeights(b *weightedBin) {
	for dim, left := range b.left {
		if left < 0 {
			b.weight[dim] += 1 / float64(s.wanted[dim])
		}
	}
}

// assignCards fits the items on real cards. Sums can fit where cards do not. It then
// marks that bin as slightly overloaded, so that the search goes on, and returns nil.
func (s *localSearch) assignCards() []assignment {
	fitter := s.problem.newFitter()
	bins := make([]*bin, len(s.bins))
	var assignments []assignment
	for _, it := range s.items {
		if bins[it.bin] == nil {
			bins[it.bin] = newBin(s.bins[it.bin].state)
		}
		taken, fits := fitter.take(bins[it.bin], it.shape)
		if !fits {
			dim := dimParts
			if it.takes[dimCards] > 0 {
				dim = dimCards
			}
			s.bins[it.bin].left[dim] = -1
			return nil
		}
		assignments = append(assignments, taken)
	}
	return assignments
}
