package scheduler

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/api"

// What the policy charges whatever is held, in ten-thousandths of a card.
const (
	idleWorth     = 1000 // of a machine on which nothing is held
	uncutWorth    = 500  // of a card, over one that is partly held
	positionWorth = 100  // of each memory slice of each open MIG position
)

// ownRatioDoubt divides the cards that lack their even share of the machine's CPU.
// That guess protects them until real holds show what a card needs.
const ownRatioDoubt = 10

// imaginedHolds each take a whole bank. They speak for the large requests that a
// young fleet has not seen yet, and fade as real holds outnumber them.
const imaginedHolds = 4

// certain is a probability of 1.
const certain = 1 << 20

// policy keeps large requests possible. It prices a room by the card capacity
// that would be of no use to a request like those held now, and a part goes where
// that price rises least. It is made from the mix for each decision.
type policy struct {
	larger [101]int64 // the probability that a request needs more than so many percent of a card
	// leftOver is the cards expected to be left of so many whole ones, by requests of one width.
	leftOver    [widest + 1]int64
	wholeBank   int64 // the probability of a request for every card of a bank
	cpu, memory appetite
}

// appetite sums, for each grade, over the requests that take more than that for each card.
type appetite [grades]struct {
	chance int64 // of such a request
	feeds  int64 // the cards that one unit feeds, times the chance
}

func newPolicy(m *mix) *policy {
	chance := func(holds int64) int64 { return holds * certain / (m.holds + imaginedHolds) }
	p := &policy{wholeBank: chance(imaginedHolds)}
	for i := len(p.larger) - 1; i > 0; i-- {
		p.larger[i-1] = p.larger[i] + chance(m.fractions[i])
	}
	for width := 2; width <= widest; width++ {
		for whole := 1; whole <= widest && m.widths[width] > 0; whole++ {
			p.leftOver[whole] += chance(m.widths[width]) * int64(whole%width)
		}
	}
	for grade := grades - 1; grade > 0; grade-- {
		p.cpu.learn(grade, chance(m.cpu[grade]))
		p.memory.learn(grade, chance(m.memory[grade]))
	}
	return p
}

func (a *appetite) learn(grade int, chance int64) {
	if a[grade-1] = a[grade]; chance > 0 {
		a[grade-1].chance += chance
		a[grade-1].feeds += chance * api.WholeCard / middleOf(grade)
	}
}

// starved is how much of the cards would be left when the amount runs out, times certain.
func (a *appetite) starved(cards, amount int64) int64 {
	hungrier := a[gradePerCard(amount, cards)]
	return max(cards*hungrier.chance-amount*hungrier.feeds, 0)
}

// cost prices a room, in ten-thousandths of a card.
func (p *policy) cost(m *machine, r *room) int64 {
	cost := -idleWorth * one(r.idle)
	for i := range m.banks {
		cost += p.bankCost(&m.banks[i], r)
	}
	free := r.freeCards()
	if free <= 0 {
		return cost
	}
	cost += max(p.cpu.starved(free, r.millis), p.memory.starved(free, r.memory/memoryUnit)) / certain
	if all := m.vacant.room.millis; all > 0 {
		cost += max(free-r.millis*int64(len(m.cards))*api.WholeCard/all, 0) / ownRatioDoubt
	}
	return cost
}

// bankCost prices the holes that are too small, the whole cards that are too few,
// and the MIG positions that are closed.
func (p *policy) bankCost(b *bank, r *room) int64 {
	var cost, whole, all int64
	for _, c := range r.cards[b.first:b.end] {
		free := int64(c.free) * one(!c.drained)
		switch all += free; {
		case free <= 0 || b.mode == modeShares:
		case b.mode == modeMIG:
			cost -= positionWorth * openPositions(b.geometry, c)
		case free == api.WholeCard:
			whole++
		default:
			cost += uncutWorth + free*p.larger[free/percent]/certain
		}
	}
	if all < int64(b.end-b.first)*api.WholeCard {
		cost += all * p.wholeBank / certain
	}
	return cost + api.WholeCard*p.leftOver[min(whole, widest)]/certain
}
