package scheduler

import "slices"

const (
	shuffleSteps = solveSteps / 3
	// mostShuffled bounds the parts, and the sites, of a shuffle.
	mostShuffled = 512
)

// shuffler looks for a placement of a large, tight claim, where backtracking gets
// lost. It puts every part somewhere, overloading sites, then moves and swaps
// parts to lessen the overload. Whenever nothing helps, it weighs the overloaded
// amounts more heavily (the breakout method). It proves nothing by failing.
type shuffler struct {
	*domain
	crates  []crate
	parcels []parcel
}

// crate is a site with what its parcels leave, which may be less than nothing.
type crate struct {
	*site
	left   bulk
	weight [len(bulk{})]float64
}

// parcel is one part, in a crate.
type parcel struct {
	shape *shape
	bulk  bulk
	suits []bool // by crate
	in    int
}

// shuffle tries the claim's own machines, and so many of the others.
func (d *domain) shuffle(hosts []*host, most int) (seats []seat) {
	s := &shuffler{domain: d}
	for _, h := range hosts {
		if most -= int(one(!h.kept)); most >= 0 {
			s.addCrates(h)
		}
	}
	if len(s.crates) < 2 || len(s.crates) > mostShuffled || countParts(d.shapes) > mostShuffled || d.shapes[0].Whole {
		return nil
	}
	d.steps.within(shuffleSteps, func() {
		if s.addParcels() {
			seats = s.run()
		}
	})
	return seats
}

func (s *shuffler) addCrates(h *host) {
	for _, c := range h.candidates {
		next := crate{site: c.site, left: c.offer}
		for i, wanted := range s.gauge.wanted {
			next.weight[i] = 1 / float64(max(wanted, 1))
		}
		s.crates = append(s.crates, next)
	}
}

// addParcels puts each part where it overloads least, and reports whether all have somewhere to go.
func (s *shuffler) addParcels() bool {
	f := s.fitter()
	for _, sh := range s.shapes {
		p := parcel{shape: sh, bulk: bulkOf(sh)}
		for _, c := range s.crates {
			p.suits = append(p.suits, f.fits(c.site, &c.room, sh) && sh.allows(c.site))
		}
		for range sh.parts {
			if p.in = slices.Index(p.suits, true); p.in < 0 {
				return false
			}
			for i := range s.crates {
				if p.suits[i] && s.crates[i].change(&p.bulk, &bulk{}) < s.crates[p.in].change(&p.bulk, &bulk{}) {
					p.in = i
				}
			}
			s.crates[p.in].left, s.parcels = s.crates[p.in].left.minus(&p.bulk), append(s.parcels, p)
		}
	}
	return true
}

// change is by how much the crate's weighted overload would grow with one bulk in and another out.
func (c *crate) change(in, out *bulk) (growth float64) {
	for i, left := range c.left {
		if next := left + (out[i] - in[i]); min(left, next) < 0 {
			growth += float64(c.weight[i] * float64(min(left, 0)-min(next, 0))) // converted, so that no processor fuses it
		}
	}
	return growth
}

func (s *shuffler) run() []seat {
	for s.steps.spend(len(s.crates)) {
		overloaded := false
		for i := range s.crates {
			if !s.crates[i].left.covers(&bulk{}) {
				overloaded = true
				s.relieve(i)
			}
		}
		if overloaded {
			continue
		}
		if seats := s.seat(); seats != nil {
			return seats
		}
	}
	return nil
}

// relieve makes the best move or swap out of a crate or, if none helps, weighs it more.
func (s *shuffler) relieve(from int) {
	var best struct {
		growth float64
		p, q   *parcel
		to     int
	}
	nothing := &parcel{suits: slices.Repeat([]bool{true}, len(s.crates))}
	try := func(p, q *parcel, to int) {
		if to == from || !p.suits[to] || !q.suits[from] {
			return
		}
		if growth := s.crates[from].change(&q.bulk, &p.bulk) + s.crates[to].change(&p.bulk, &q.bulk); growth < best.growth {
			best.growth, best.p, best.q, best.to = growth, p, q, to
		}
	}
	for i := range s.parcels {
		if p := &s.parcels[i]; p.in == from && s.steps.spend(3*(len(s.crates)+len(s.parcels))) {
			for to := range s.crates {
				try(p, nothing, to)
			}
			for j := range s.parcels {
				try(p, &s.parcels[j], s.parcels[j].in)
			}
		}
	}
	if best.p == nil {
		s.burden(&s.crates[from])
		return
	}
	moved := best.p.bulk.minus(&best.q.bulk)
	s.crates[best.to].left, s.crates[from].left = s.crates[best.to].left.minus(&moved), s.crates[from].left.minus(new(bulk{}.minus(&moved)))
	best.p.in, best.q.in = best.to, from
}

func (s *shuffler) burden(c *crate) {
	for i, left := range c.left {
		if left < 0 {
			c.weight[i] += 1 / float64(s.gauge.wanted[i])
		}
	}
}

// seat puts the parcels on real cards. Sums can fit where cards do not: such a
// crate is then taken to have less room than its parcels need.
func (s *shuffler) seat() []seat {
	f, bins := s.fitter(), make([]*bin, len(s.crates))
	var seats []seat
	for _, p := range s.parcels {
		if bins[p.in] == nil {
			bins[p.in] = binOf(s.crates[p.in].site)
		}
		taken, ok := f.take(bins[p.in], p.shape)
		if !ok {
			s.crates[p.in].left[[]int{bulkParts, bulkCards}[one(p.bulk[bulkCards] > 0)]] = -1
			return nil
		}
		seats = append(seats, taken)
	}
	return seats
}
