package solve

import (
	"math/bits"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// An idle card is of no use once the CPU, memory or disk beside it is gone: it is stranded. Each card is
// assumed to need an even share of what its node has, and what the idle cards do not need is spare. Work that needs
// no cards keeps to what is spare, unless the claim would then not fit, or be worse off by its strategy.

// cardImpact is what work that needs no cards does to the idle cards of a node. Less is better.
type cardImpact uint8

const (
	noIdleCards  cardImpact = iota // the node has none, or the work needs cards itself
	takesSpare                     // it leaves them what they need
	strandsCards                   // it does not
)

// impactOn rates taking some amounts from a node or bundle, or taking all of it.
func impactOn(s *ledger.NodeState, takes ledger.Amounts, whole bool) cardImpact {
	switch {
	case idleCards(s) == 0:
		return noIdleCards
	case !whole && spareAmounts(s).Covers(takes):
		return takesSpare
	default:
		return strandsCards
	}
}

// idleCards adds up what is free of the cards in service, in ten-thousandths. Seats need nothing beside them.
func idleCards(s *ledger.NodeState) int64 {
	var total int64
	for i := range s.Node.Banks {
		bank := &s.Node.Banks[i]
		if bank.HasSeats() {
			continue
		}
		for _, card := range s.Free.Cards[bank.First:bank.End] {
			if !card.OutOfService {
				total += int64(card.Fraction)
			}
		}
	}
	return total
}

// spareAmounts is what is free on a node or bundle beyond the even share of its idle cards.
func spareAmounts(s *ledger.NodeState) ledger.Amounts {
	spare := s.Free.Amounts
	idle := idleCards(s)
	if idle <= 0 {
		return spare
	}
	vacant := s.Vacated()
	all := max(idleCards(vacant), idle)
	beyondShare := func(free, total int64) int64 {
		high, low := bits.Mul64(uint64(total), uint64(idle)) // The product may not fit in 64 bits.
		share, _ := bits.Div64(high, low, uint64(all))
		return max(free-int64(share), 0)
	}
	spare.Millis = beyondShare(spare.Millis, vacant.Free.Amounts.Millis)
	spare.Memory = beyondShare(spare.Memory, vacant.Free.Amounts.Memory)
	spare.Disk = beyondShare(spare.Disk, vacant.Free.Amounts.Disk)
	return spare
}

func needsCards(sh *Shape) bool { return len(sh.Needs) > 0 }

// placeSparingIdleCards finds holds for every part. If they strand cards, it looks for others that are as good for
// the strategy and do not. Reporting false proves that there are none, unless the steps have run out.
func (p Problem) placeSparingIdleCards() ([]PlacedPart, bool) {
	parts, found := p.placeWithSlices()
	if !found || !p.StrandsCards(parts) {
		return parts, found
	}
	p.Steps.Within(p.stepsPerSelection(SpareRoomSteps), func() {
		others, fits := p.OnSpareRoom().placeWithSlices()
		if fits && p.StrategyCost(p.countOpened(others)) <= p.StrategyCost(p.countOpened(parts)) {
			parts = others
		}
	})
	return parts, true
}

// StrandsCards reports whether the holds of a claim that needs no cards take what idle cards need, so that it is
// worth trying [Problem.OnSpareRoom]. Whole instances never do, since those with the fewest cards are taken first.
func (p *Problem) StrandsCards(parts []PlacedPart) bool {
	if !p.WantsBest() || p.isOnSpareRoom || slices.ContainsFunc(p.Shapes, needsCards) {
		return false
	}
	takes := map[*ledger.NodeState]ledger.Amounts{}
	for _, part := range parts {
		if h := &part.Holds[0]; !h.Whole {
			s := p.Nodes.StateOf(h)
			takes[s] = takes[s].Plus(ledger.AmountsOf(h))
		}
	}
	for s, amounts := range takes {
		if impactOn(s, amounts, false) == strandsCards {
			return true
		}
	}
	return false
}

// OnSpareRoom is the problem with no more free on each node than is spare.
func (p Problem) OnSpareRoom() Problem {
	p.Steps.Spend(len(p.Nodes) * StepsToVisit)
	var nodes ledger.Scope
	for _, s := range p.Nodes {
		if idleCards(s) == 0 {
			nodes = append(nodes, s)
			continue
		}
		if spare := spareAmounts(s); spare.Millis > 0 || spare.Memory > 0 || spare.Disk > 0 {
			p.Steps.Spend(StepsToAssign)
			limited := s.With()
			limited.Free.Amounts = spare
			limited.Free.Idle = false
			nodes = append(nodes, limited)
		}
	}
	p.Nodes = nodes
	p.Sampler = nil // Its index has all that is free.
	p.isOnSpareRoom = true
	return p
}

// countOpened counts the nodes that some parts are on, and no kept part is.
func (p *Problem) countOpened(parts []PlacedPart) int {
	opened := map[*ledger.Node]bool{}
	for _, part := range parts {
		if n := p.Nodes.StateOf(&part.Holds[0]).Node; !p.kept[n] {
			opened[n] = true
		}
	}
	return len(opened)
}
