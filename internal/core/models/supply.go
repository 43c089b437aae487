package models

import (
	"maps"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// maxSetSizes bounds the sizes of set that a cardSupply counts. Most claims ask for sets of 1, 2, 4 or 8 cards.
const maxSetSizes = 4

// cardSupply is some cards of one model in a few measures, of which parts that fit together take no more than there
// is. The last is ten-thousandths of a card. Each of the others counts the sets of one size that lie wholly free on
// one bank: 5 free cards are two sets of 2.
type cardSupply [maxSetSizes + 1]int64

const fractionMeasure = maxSetSizes

// modelSupply is an upper bound on what the parts can get of each model. It rules out most models that are too full
// without a search.
type modelSupply struct {
	setSizes []int64
	left     map[ledger.Resource]cardSupply
}

// supplyOfModels measures what is free and within the quota, less what the needs that name a model take.
// It also lists the kinds of card that the nodes have.
func (p *Problem) supplyOfModels() (modelSupply, []unique.Handle[ledger.CardKind]) {
	supply := modelSupply{setSizes: setSizesOf(p.Base.Shapes), left: map[ledger.Resource]cardSupply{}}
	byKind := p.freeByKind(supply.setSizes)
	for kind, free := range byKind {
		model := ledger.DeviceResource(kind.Value().Class, kind.Value().Model)
		sum := supply.left[model]
		sum.add(*free, +1)
		if quota := p.Base.Quota.LeftOf(model); quota != demand.Unbounded {
			sum[fractionMeasure] = min(sum[fractionMeasure], quota)
		}
		supply.left[model] = sum
	}
	for _, sh := range p.Base.Shapes {
		for _, need := range sh.Needs {
			if !namesNoModel(need) {
				supply.take(newOption(need, need.Device.Classes[0]), int64(sh.Count()))
			}
		}
	}
	return supply, slices.Collect(maps.Keys(byKind))
}

// setSizesOf lists the first few numbers of whole cards that some shapes ask for on one node.
func setSizesOf(shapes []*solve.Shape) []int64 {
	var sizes []int64
	for _, sh := range shapes {
		for _, need := range sh.Needs {
			size := need.Asked()
			if takesOneSet(need) && len(sizes) < maxSetSizes && !slices.Contains(sizes, size) {
				sizes = append(sizes, size)
			}
		}
	}
	return sizes
}

// takesOneSet reports whether a need takes whole cards that all lie on one bank.
func takesOneSet(n *solve.Need) bool { return n.TakesWholeCards() && n.Device.Kind != demand.Slice }

func (p *Problem) freeByKind(setSizes []int64) map[unique.Handle[ledger.CardKind]]*cardSupply {
	const stepsToAddUpNode = solve.StepsToVisit / 2
	p.Base.Steps.Spend(len(p.Base.Nodes) * stepsToAddUpNode)
	byKind := map[unique.Handle[ledger.CardKind]]*cardSupply{}
	for _, s := range p.Base.Nodes {
		for i := range s.Node.Banks {
			bank := &s.Node.Banks[i]
			free := byKind[bank.Kind]
			if free == nil {
				free = new(cardSupply)
				byKind[bank.Kind] = free
			}
			if !s.Node.OutOfService {
				free.addBank(s.Free.Cards[bank.First:bank.End], setSizes)
			}
		}
	}
	return byKind
}

func (c *cardSupply) addBank(cards []ledger.CardSpace, setSizes []int64) {
	var whole int64
	for _, card := range cards {
		if card.OutOfService || card.Fraction <= 0 {
			continue
		}
		c[fractionMeasure] += int64(card.Fraction)
		if card.Fraction == api.WholeCard {
			whole++
		}
	}
	for i, size := range setSizes {
		c[i] += whole / size
	}
}

func (s modelSupply) clone() modelSupply { return modelSupply{s.setSizes, maps.Clone(s.left)} }

// taken is what so many parts take of an option's model.
func (s modelSupply) taken(option modelOption, parts int64) cardSupply {
	var taken cardSupply
	taken[fractionMeasure] = parts * option.need.LeastCards()
	if takesOneSet(option.need) {
		for i, size := range s.setSizes {
			taken[i] = parts * (option.need.Asked() / size)
		}
	}
	return taken
}

// leftAfter is what would remain of an option's model if so many parts took it.
func (s modelSupply) leftAfter(option modelOption, parts int64) cardSupply {
	left := s.left[option.resource]
	left.add(s.taken(option, parts), -1)
	return left
}

// coversTogether reports whether the models of some choices add up to the least that those take.
// Each choice must have an option.
func (s modelSupply) coversTogether(choices []modelChoice, options [][]modelOption) bool {
	var left cardSupply
	isCounted := map[ledger.Resource]bool{}
	for i, choice := range choices {
		least := s.taken(options[i][0], choice.parts)
		for _, option := range options[i] {
			for m, taken := range s.taken(option, choice.parts) {
				least[m] = min(least[m], taken)
			}
			if !isCounted[option.resource] {
				isCounted[option.resource] = true
				left.add(s.left[option.resource], +1)
			}
		}
		left.add(least, -1)
	}
	return slices.Min(left[:]) >= 0
}

// add adds other cards, if the sign is +1, or takes them away, if it is -1.
func (c *cardSupply) add(other cardSupply, sign int64) {
	for i := range c {
		c[i] += sign * other[i]
	}
}

// covers reports whether so many parts might fit on an option.
func (s modelSupply) covers(option modelOption, parts int64) bool {
	left := s.leftAfter(option, parts)
	return slices.Min(left[:]) >= 0
}

func (s modelSupply) take(option modelOption, parts int64) {
	s.left[option.resource] = s.leftAfter(option, parts)
}
