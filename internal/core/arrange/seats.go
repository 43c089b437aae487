package arrange

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// seatArranger is for a claim with parts that ask only for seats, and so are exempt from its topology. It places the
// other parts as if those were the whole claim, and the seats beside them.
type seatArranger struct {
	*arranger
	// ranks has the rank of the part at each position, and positions the position of the part with each rank.
	ranks, positions []int
}

func newSeatArranger(ranked *arranger, ranks []int) *seatArranger {
	a := &seatArranger{arranger: ranked, ranks: ranks}
	for position, rank := range ranks {
		if rank != demand.NoRank {
			a.positions = append(a.positions, position)
		}
	}
	return a
}

func (a *seatArranger) isExempt(sh *solve.Shape) bool {
	return a.ranks[sh.Positions()[0]] == demand.NoRank
}

// split divides a problem in two. The parts of the first have their ranks in place of their positions.
func (a *seatArranger) split(p solve.Problem) (ranked, seats solve.Problem) {
	ranked, seats = p, p
	ranked.Shapes, seats.Shapes = nil, nil
	for _, sh := range p.Shapes {
		if a.isExempt(sh) {
			seats.Shapes = append(seats.Shapes, sh)
			continue
		}
		ranks := make([]int, sh.Count())
		for i, position := range sh.Positions() {
			ranks[i] = a.ranks[position]
		}
		ranked.Shapes = append(ranked.Shapes, sh.At(ranks))
	}
	return ranked, seats
}

// Arrange implements [solve.Arranger].
func (a *seatArranger) Arrange(p solve.Problem) ([]solve.PlacedPart, bool) {
	p.Arranger = nil
	ranked, seats := a.split(p)
	parts, found := a.arrangeRanked(ranked)
	if !found || len(seats.Shapes) == 0 {
		return parts, found
	}
	if beside, isAllowed := seats.Beside(parts); isAllowed {
		if seated, found := arrangeSeats(beside); found {
			return slices.Concat(parts, seated), true
		}
	}
	if _, found := arrangeSeats(seats); !found {
		return nil, false
	}
	// The other parts have taken the instances that have the seats, or a strict strategy ties the two together.
	best := a.placeSeatsFirst(ranked, seats, a.domainsOf(p, parts))
	if best == nil {
		return nil, false
	}
	return best.parts, true
}

// placeSeatsFirst finds the placement of the seats beside which the other parts lie in the fewest domains, or
// returns nil. least is what those parts cost by themselves.
func (a *seatArranger) placeSeatsFirst(ranked, seats solve.Problem, least cost) *placement {
	var best *placement
	var firstFoundAt int64
	eachWayToSeat(seats, 0, nil, func(seated []solve.PlacedPart) bool {
		beside, _ := ranked.Beside(seated) // The solver has found that the quota allows them.
		if parts, found := a.arrangeRanked(beside); found {
			if best == nil {
				firstFoundAt = seats.Steps.Used()
			}
			best = better(best, &placement{slices.Concat(seated, parts), a.domainsOf(ranked, parts)})
		}
		hasSteps := seats.Steps.Used()-firstFoundAt < ranked.ImproveSteps()
		return best != nil && (!ranked.WantsBest() || !hasSteps || best.cost.compare(least) <= 0)
	})
	return best
}

func (a *seatArranger) arrangeRanked(ranked solve.Problem) ([]solve.PlacedPart, bool) {
	parts, found := a.arranger.Arrange(ranked)
	for i := range parts {
		parts[i].Position = a.positions[parts[i].Position]
	}
	return parts, found
}

// arrangeSeats goes by the preferences and the strategy alone.
func arrangeSeats(seats solve.Problem) ([]solve.PlacedPart, bool) {
	return new(arranger).Arrange(seats)
}

// eachWayToSeat adds the parts of a problem to those that are seated, on every choice of instances. After each way it
// calls done, and stops if that reports true. It reports whether it has stopped so. Equal parts take their instances
// in order, so the next part starts at the one with an index.
func eachWayToSeat(seats solve.Problem, from int, seated []solve.PlacedPart, done func([]solve.PlacedPart) bool) bool {
	if len(seats.Shapes) == 0 {
		return done(seated)
	}
	sh := seats.Shapes[0]
	one := seats
	one.Shapes = []*solve.Shape{sh.At(sh.Positions()[:1])}
	one.Sampler = nil // Its index has the whole fleet.
	seats.Shapes = seats.Shapes[1:]
	if sh.Count() > 1 {
		seats.Shapes = slices.Concat([]*solve.Shape{sh.At(sh.Positions()[1:])}, seats.Shapes)
	}

	for i := from; i < len(seats.Nodes) && seats.Steps.Spend(solve.StepsToVisit); i++ {
		if sh.RoomOn(seats.Nodes[i]) == 0 {
			continue
		}
		one.Nodes = seats.Nodes[i : i+1]
		placed, found := one.Place()
		if !found {
			continue
		}
		beside, _ := seats.Beside(placed) // The solver has found that the quota allows it.
		next := 0
		if sh.Count() > 1 {
			next = i
		}
		if eachWayToSeat(beside, next, slices.Concat(seated, placed), done) {
			return true
		}
	}
	return false
}

// MostParts implements [solve.Arranger].
func (a *seatArranger) MostParts(p solve.Problem, sh *solve.Shape) int {
	if !a.isExempt(sh) {
		p.Shapes = slices.DeleteFunc(slices.Clone(p.Shapes), a.isExempt)
		return a.arranger.MostParts(p, sh)
	}
	p.Arranger = nil
	return p.MostParts(sh)
}

// CompareDomains implements [solve.Arranger].
func (a *seatArranger) CompareDomains(p solve.Problem, one, other []solve.PlacedPart) int {
	withoutSeats := func(parts []solve.PlacedPart) []solve.PlacedPart {
		isExempt := func(part solve.PlacedPart) bool { return a.ranks[part.Position] == demand.NoRank }
		return slices.DeleteFunc(slices.Clone(parts), isExempt)
	}
	return a.arranger.CompareDomains(p, withoutSeats(one), withoutSeats(other))
}
