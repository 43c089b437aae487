// Package packing scores the free space of a node, so that small requests go where
// they leave large ones possible.
//
// The score is expected fragmentation, in the manner of fragmentation gradient descent
// (Weng et al., "Beware of Fragmentation", USENIX ATC 2023): the card capacity that would
// be of no use to a request drawn at random from the holds that exist now. A part goes
// where that cost rises least. All arithmetic is in integers, so that every processor
// gives the same answer.
package packing

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// None of these weights is derived from a model. They are hand-picked round numbers, kept
// because they pack well in BenchmarkPackingOnTheTrace, so run that after changing one.
// The trace has no MIG cards; migPositionBonus rests on the tests of MIG placement alone.
// The first three are in ten-thousandths of a card.
const (
	// idleBonus values a node on which nothing is held, since it can still be granted whole.
	idleBonus = 1000
	// cutCardCost is charged for each partly held card, so that fractions share cards.
	cutCardCost = 500
	// migPositionBonus values each memory slice of each MIG position that is still open.
	migPositionBonus = 100
	// evenShareDivisor discounts the cards that lack their even share of the node's CPU. That
	// guess protects them until real holds show how much CPU a card needs.
	evenShareDivisor = 10
	// priorHolds is a number of imagined holds that each take a whole bank. They stand for
	// the large requests that a young fleet has not seen yet, and fade as real holds outnumber them.
	priorHolds = 4
)

// certain is a probability of 1, in fixed point.
const certain = 1 << 20

// Scorer prices free space for one mix of holds. It never changes once it is made.
type Scorer struct {
	// needsMore is, for each percentage of a card, the probability that a request needs more than that.
	needsMore [101]int64
	// leftOver is, for each number of whole cards, how many are expected to be left over when
	// requests of one width have taken all that they can. It is multiplied by certain.
	leftOver [ledger.MaxWidth + 1]int64
	// wholeBank is the probability of a request for every card of a bank.
	wholeBank   int64
	cpu, memory perCardDemand
}

// perCardDemand describes the need for CPU or memory beside cards. For each grade, it
// has sums over the requests that take more than that grade for each card.
type perCardDemand [ledger.Grades]struct {
	probability int64
	// cardsPerUnit sums the cards that one unit of the resource serves, weighted by probability.
	cardsPerUnit int64
}

// NewScorer turns a histogram of holds into probabilities.
func NewScorer(mix *ledger.Mix) *Scorer {
	probability := func(holds int64) int64 { return holds * certain / (mix.Holds + priorHolds) }
	s := &Scorer{wholeBank: probability(priorHolds)}
	for percent := len(s.needsMore) - 1; percent > 0; percent-- {
		s.needsMore[percent-1] = s.needsMore[percent] + probability(mix.Fractions[percent])
	}
	for width := 2; width <= ledger.MaxWidth; width++ {
		if mix.Widths[width] == 0 {
			continue
		}
		for cards := 1; cards <= ledger.MaxWidth; cards++ {
			s.leftOver[cards] += probability(mix.Widths[width]) * int64(cards%width)
		}
	}
	for grade := ledger.Grades - 1; grade > 0; grade-- {
		s.cpu.accumulate(grade, probability(mix.CPU[grade]))
		s.memory.accumulate(grade, probability(mix.Memory[grade]))
	}
	return s
}

// accumulate fills in the grade below the given one. Grades must come in descending order.
func (d *perCardDemand) accumulate(grade int, probability int64) {
	d[grade-1] = d[grade]
	if probability > 0 {
		d[grade-1].probability += probability
		d[grade-1].cardsPerUnit += probability * api.WholeCard / ledger.GradeMidpoint(grade)
	}
}

// stranded is how much of the free cards is expected to be left when the free amount
// runs out. It is multiplied by certain.
func (d *perCardDemand) stranded(cards, amount int64) int64 {
	larger := d[ledger.GradePerCard(amount, cards)]
	return max(cards*larger.probability-amount*larger.cardsPerUnit, 0)
}

// Cost is the expected fragmentation of what is free on a node, in ten-thousandths of a card.
func (s *Scorer) Cost(n *ledger.Node, free *ledger.Free) int64 {
	var cost int64
	if free.Idle {
		cost -= idleBonus
	}
	cards := free.CardTotal()
	for i := range n.Banks {
		if bank := &n.Banks[i]; bank.HasSeats() {
			cards -= free.SeatsIn(bank) // Seats need no CPU beside them, and no request needs all of a bank.
		} else {
			cost += s.bankCost(bank, free)
		}
	}
	if cards <= 0 {
		return cost
	}
	byCPU := s.cpu.stranded(cards, free.Amounts.Millis)
	byMemory := s.memory.stranded(cards, free.Amounts.Memory/ledger.MemoryUnit)
	cost += max(byCPU, byMemory) / certain
	if allMillis := n.Vacant.Free.Amounts.Millis; allMillis > 0 {
		withEvenShare := free.Amounts.Millis * int64(n.Accelerators()) * api.WholeCard / allMillis
		cost += max(cards-withEvenShare, 0) / evenShareDivisor
	}
	return cost
}

// bankCost prices remainders of cards that are too small, whole cards that are too few,
// and MIG positions that are closed.
func (s *Scorer) bankCost(bank *ledger.Bank, free *ledger.Free) int64 {
	var cost, wholeCards, total int64
	for _, card := range free.Cards[bank.First:bank.End] {
		if card.OutOfService {
			continue
		}
		left := int64(card.Fraction)
		total += left
		switch {
		case left <= 0 || bank.Mode == ledger.ModeShares:
		case bank.Mode == ledger.ModeMIG:
			cost -= migPositionBonus * ledger.OpenPositions(bank.Geometry, card)
		case left == api.WholeCard:
			wholeCards++
		default:
			cost += cutCardCost + left*s.needsMore[left/ledger.Percent]/certain
		}
	}
	if total < int64(bank.Size())*api.WholeCard {
		cost += total * s.wholeBank / certain
	}
	return cost + api.WholeCard*s.leftOver[min(wholeCards, ledger.MaxWidth)]/certain
}
