package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// search looks through every way to seat the parts, one site after another: it
// chooses all that a site takes, and never comes back to it. What a site wastes
// is then known at once, and the measures end a branch as soon as the later sites
// cannot make up for it.
//
// It skips what cannot differ: equal parts are counted, equal cards and equal
// sites are tried once, and a state that has failed is remembered.
type search struct {
	fitter
	rules
	shapes   []*shape
	takes    []tally // by shape
	measures int
	stops    []stop
	// greedy is set where it never hurts to seat a part sooner, so that a site
	// need only be left once nothing more fits.
	greedy bool

	left   []int // parts without a seat, by shape
	wanted tally // by those parts
	digest uint64
	opened int
	failed map[uint64]struct{}
	seats  []seat
}

// search finds a layout within the rules if there is one, unless the steps run out.
func (d *domain) search(r rules) *layout {
	if len(d.hosts) == 0 || d.steps.spent() || (d.strategy != demand.Spread && r.most < d.ideal) {
		return nil
	}
	hosts := d.undominated(r.most)
	if countParts(d.shapes) > smallClaim && r.fewest == 0 {
		if seats := d.shuffle(hosts, r.most); seats != nil {
			return d.layout(seats)
		}
	}
	return d.exhaust(hosts, r)
}

func (d *domain) exhaust(hosts []*host, r rules) *layout {
	sticks := yardsticks(d.shapes)
	s := &search{
		fitter: d.fitter(), rules: r, shapes: d.shapes, measures: len(bulk{}) + len(sticks),
		greedy: r.fewest == 0 && !d.quota.bounded(), failed: map[uint64]struct{}{},
	}
	for i, sh := range d.shapes {
		s.takes, s.left = append(s.takes, tallyOfShape(sh, sticks)), append(s.left, 0)
		s.count(i, len(sh.parts))
	}
	if !d.steps.spend((len(hosts) + len(d.shapes)) * s.measures * stepsToVisit) {
		return nil
	}
	s.stops = d.route(hosts, sticks, s.wanted)
	if !s.from(0, false) {
		return nil
	}
	slices.Reverse(s.seats)
	return d.layout(s.seats)
}

// count adds parts of a shape to those without a seat.
func (s *search) count(shape, parts int) {
	s.left[shape] += parts
	s.digest += uint64(parts) * scramble(uint64(shape)+1)
	for i, takes := range s.takes[shape][:s.measures] {
		s.wanted[i] += int64(parts) * takes
	}
}

// from seats the remaining parts on the stops from the at-th on. If onHost, that
// stop's machine already has a part.
func (s *search) from(at int, onHost bool) bool {
	if s.wanted[bulkParts] == 0 {
		return s.opened >= s.fewest
	}
	for ; at < len(s.stops) && s.steps.spend(stepsToSeat); at = s.stops[at].nextUnlike {
		stop := &s.stops[at]
		if stop.firstOfHost {
			onHost = stop.kept
		}
		opens := int(one(!onHost))
		if !s.canKeepRules(stop, opens) || !s.firstVisit(uint64(at), uint64(opens)) {
			return false
		}
		if s.open(at, opens) {
			return true
		}
		if !s.canSkip(stop, onHost) {
			return false
		}
	}
	return false
}

func (s *search) canKeepRules(stop *stop, opens int) bool {
	return s.opened+opens <= s.most && s.opened+min(int(s.wanted[bulkParts]), opens+stop.laterHosts) >= s.fewest
}

// open seats at least one part at a stop, which opens so many machines, and then the rest.
func (s *search) open(at, opens int) bool {
	stop := &s.stops[at]
	slack := s.after(stop, s.most-s.opened-opens)
	for i, wanted := range s.wanted[:s.measures] {
		if wanted-stop.offer[i] > slack[i] {
			return false
		}
	}
	if s.opened += opens; s.fill(at, 0, &slack, false) {
		return true
	}
	s.opened -= opens
	return false
}

// canSkip reports whether a layout that leaves a stop empty could be found, and be needed.
func (s *search) canSkip(stop *stop, onHost bool) bool {
	offered := s.after(stop, s.most-s.opened)
	for i, wanted := range s.wanted[:s.measures] {
		if wanted > offered[i] {
			return false
		}
	}
	costsNothing := onHost || s.most-s.opened >= int(s.wanted[bulkParts])
	return !s.greedy || !costsNothing || !s.takesMore(stop)
}

// after is what the stops after one offer, if so many more machines may be opened.
func (s *search) after(stop *stop, hosts int) (offered tally) {
	for i := range s.measures {
		offered[i] = min(stop.later[i], sum(stop.gratis[i], product(stop.largest[i], int64(hosts))))
	}
	return offered
}

// fill chooses what a stop takes of the shapes from the given one on. The parts
// that it passes over must fit in the slack.
func (s *search) fill(at, shape int, inherited *tally, holdsSome bool) bool {
	stop, slack := &s.stops[at], *inherited
	for ; shape < len(s.shapes) && s.steps.spend(1); shape++ {
		if s.left[shape] == 0 {
			continue
		}
		if s.add(at, shape, &slack) {
			return true
		}
		s.steps.spend(s.measures / 8)
		var short int64
		for i, takes := range s.takes[shape][:s.measures] {
			slack[i] -= int64(s.left[shape]) * takes
			short |= slack[i]
		}
		if short < 0 {
			return false
		}
	}
	return holdsSome && !s.steps.spent() && (!s.greedy || !s.takesMore(stop)) && s.from(at+1, true)
}

// add seats one part at a stop, in each way, and goes on filling the stop.
func (s *search) add(at, shape int, slack *tally) bool {
	stop, sh := &s.stops[at], s.shapes[shape]
	if !stop.room.covers(sh.takes) || int(s.wanted[bulkParts]) <= s.fewest-s.opened || !sh.allows(stop.site) {
		return false
	}
	return s.each(&stop.bin, sh, func(pieces []piece) bool {
		s.count(shape, -1)
		if (!stop.choices || s.firstFilling(at, shape)) && s.fill(at, shape, slack, true) {
			s.seats = append(s.seats, seat{sh, stop.site, slices.Clone(pieces)})
			return true
		}
		s.count(shape, +1)
		return false
	})
}

// takesMore reports whether any part without a seat fits at a stop.
func (s *search) takesMore(stop *stop) bool {
	for i, sh := range slices.Backward(s.shapes) {
		if s.left[i] > 0 && s.fits(stop.site, &stop.room, sh) && sh.allows(stop.site) {
			return true
		}
	}
	return false
}

// firstVisit reports whether the state of the search is new. One that comes up
// again has failed, or the search would have ended. States are told apart by 64
// bits, so two of a search's million at most clash once in thirty million searches.
func (s *search) firstVisit(at, detail uint64) bool {
	s.steps.spend(2 * stepsToSeat)
	key := scramble(scramble(s.digest+at) + detail)
	if s.fewest > 0 || s.most-s.opened < int(s.wanted[bulkParts]) {
		key = scramble(key + uint64(s.opened) + 1)
	}
	for _, left := range s.quota.left {
		key = scramble(key + uint64(left))
	}
	_, seen := s.failed[key]
	s.failed[key] = struct{}{}
	return !seen
}

// firstFilling is firstVisit for a stop that is being filled. Rooms are the same
// if they differ only in the order of like cards.
func (s *search) firstFilling(at, shape int) bool {
	stop := &s.stops[at]
	r := &stop.room
	s.steps.spend(len(r.cards))
	digest := scramble(scramble(scramble(scramble(uint64(r.millis)+uint64(shape+2)<<40)+uint64(r.memory))+uint64(r.disk)) + uint64(r.cores))
	for i, b := range stop.site.banks {
		for j, c := range r.cards[b.first:b.end] {
			state := uint64(c.free) | uint64(c.shares)<<16 | uint64(c.spent)<<32 | uint64(c.covered)<<48 | uint64(one(c.drained))<<56
			digest += scramble(scramble(state) + uint64(c.streams) + uint64(i)<<32 + uint64(stop.site.cards[b.first+j].Shares)<<48)
		}
	}
	return s.firstVisit(uint64(at), digest)
}

// scramble is the finaliser of the SplitMix64 generator.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
