package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

const mostMeasures = 24

// tally is a reading of each measure. A measure is any amount of which parts
// that fit a site together take no more than it offers, so that a sum over parts
// above the sum over sites is proof that they do not fit.
//
// The first are those of a bulk. Each of the others counts copies of a yardstick:
// a site with 5 free cards offers two copies of "2 cards", and a part of 4 takes two.
type tally [mostMeasures]int64

// yardsticks are the claim's device needs by themselves, then its largest shapes.
func yardsticks(shapes []*shape) []*shape {
	const most = mostMeasures - len(bulk{})
	var sticks []*shape
	anywhere := newFilter(demand.Selector{})
	for _, sh := range shapes {
		for _, n := range sh.needs {
			if len(sticks) < most/2 && !slices.ContainsFunc(sticks, func(stick *shape) bool { return stick.needs[0] == n }) {
				sticks = append(sticks, &shape{Part: &demand.Part{Bundle: demand.AnyBundle}, needs: []*need{n}, filter: anywhere})
			}
		}
	}
	return append(sticks, shapes[:min(len(shapes), most-len(sticks))]...)
}

func tallyOfShape(sh *shape, sticks []*shape) tally {
	var t tally
	takes := bulkOf(sh)
	copy(t[:], takes[:])
	for i, stick := range sticks {
		t[len(takes)+i] = sh.holds(stick)
	}
	return t
}

func tallyOfSite(c candidate, sticks []*shape) tally {
	var t tally
	copy(t[:], c.offer[:])
	for i, stick := range sticks {
		if stick.allows(c.site) {
			t[len(c.offer)+i] = stick.copies(c.machine, &c.room)
		}
	}
	return t
}

// holds is how many copies of another shape would fit in the place of one part.
func (sh *shape) holds(other *shape) int64 {
	switch {
	case sh == other:
		return 1
	case sh.Whole || other.Whole || len(other.needs) > 1:
		return 0
	case other.filter != sh.filter && other.filter.conditions != nil:
		return 0
	case other.Bundle != sh.Bundle && other.Bundle != demand.AnyBundle:
		return 0
	}
	copies := sh.takes.times(other.takes)
	for _, wanted := range other.needs {
		var held int64
		for _, n := range sh.needs {
			held += n.holds(wanted)
		}
		copies = min(copies, held)
	}
	return copies
}

// holds is how many times the pieces of one need would meet another.
func (n *need) holds(other *need) int64 {
	sameModel := n.Model.Name == other.Model.Name && n.Model.Pattern == other.Model.Pattern
	switch {
	case n == other:
		return 1
	case other.Streams > 0 || n.Partition != other.Partition || !slices.Equal(n.Classes, other.Classes):
		return 0
	case !sameModel && (n.Model.Name == "" || !other.Model.Matches(n.Model.Name)):
		return 0
	case other.Kind == demand.Fraction && (n.Kind == demand.Fraction || n.Kind == demand.Cards):
		return int64(n.pieces) * (n.size / other.size)
	case other.Kind == n.Kind:
		return int64(n.pieces / other.pieces)
	default:
		return 0
	}
}
