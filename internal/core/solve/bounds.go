package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// maxMeasures is the length of a measureVector. Each measure slows every step of the
// backtracking, and may prune it; the number was chosen by hand.
const maxMeasures = 24

// measureVector has a value for each measure. A measure is any quantity of which parts
// that fit on a node together take no more than the node offers (a dual feasible function).
// So if the parts' sum exceeds the nodes' sum in any measure, the parts do not fit.
//
// The first measures are the dimensions of a resourceVector. Each of the others counts
// copies of a reference shape. A node with 5 free cards offers two copies of "2 cards",
// and a part of 4 cards takes two.
type measureVector [maxMeasures]int64

func (v measureVector) plus(other *measureVector) measureVector {
	for i := range v {
		v[i] = ledger.Sum(v[i], other[i])
	}
	return v
}

// referenceShapes picks the shapes to count copies of. Up to half are the claim's device
// needs, each by itself. The rest are its largest shapes.
func referenceShapes(shapes []*Shape) []*Shape {
	const limit = maxMeasures - len(resourceVector{})
	var references []*Shape
	anywhere := ledger.NewFilter(demand.Selector{})
	for _, sh := range shapes {
		for _, need := range sh.Needs {
			isThisNeed := func(reference *Shape) bool { return reference.Needs[0] == need }
			if len(references) < limit/2 && !slices.ContainsFunc(references, isThisNeed) {
				alone := &Shape{Part: &demand.Part{Bundle: demand.AnyBundle}, Needs: []*Need{need}, Filter: anywhere}
				references = append(references, alone)
			}
		}
	}
	return append(references, shapes[:min(len(shapes), limit-len(references))]...)
}

func measureShape(sh *Shape, references []*Shape) measureVector {
	var v measureVector
	takes := vectorOf(sh)
	copy(v[:], takes[:])
	for i, reference := range references {
		v[len(takes)+i] = sh.contains(reference)
	}
	return v
}

func measureCandidate(c candidate, references []*Shape) measureVector {
	var v measureVector
	copy(v[:], c.offer[:])
	for i, reference := range references {
		if reference.Allows(c.state) {
			v[len(c.offer)+i] = reference.copies(c.state.Node, &c.state.Free)
		}
	}
	return v
}

// contains is how many copies of another shape are sure to fit in the place of one part.
func (sh *Shape) contains(other *Shape) int64 {
	switch {
	case sh == other:
		return 1
	case sh.Part.Whole || other.Part.Whole || len(other.Needs) > 1:
		return 0
	case other.Filter != sh.Filter && other.Filter.Conditions != nil:
		return 0
	case other.Part.Bundle != sh.Part.Bundle && other.Part.Bundle != demand.AnyBundle:
		return 0
	}
	copies := timesWithin(sh.Takes, other.Takes)
	for _, wanted := range other.Needs {
		var contained int64
		for _, need := range sh.Needs {
			contained += need.contains(wanted)
		}
		copies = min(copies, contained)
	}
	return copies
}

// contains is how many times the pieces of one need are sure to meet another.
func (n *Need) contains(other *Need) int64 {
	a, b := &n.Device, &other.Device
	sameModel := a.Model.Name == b.Model.Name && a.Model.Pattern == b.Model.Pattern
	switch {
	case n == other:
		return 1
	case a.Choices != nil || b.FallsBack() || b.Model.Names != nil || b.Indices != nil:
		return 0
	case b.Streams > 0 || a.Partition != b.Partition || !slices.Equal(a.Classes, b.Classes):
		return 0
	case !sameModel && (a.Model.Name == "" || !b.Model.Matches(a.Model.Name)):
		return 0
	case b.Kind == demand.Fraction && (a.Kind == demand.Fraction || a.Kind == demand.Cards):
		return int64(n.pieces) * (n.size / other.size)
	case b.Kind == a.Kind:
		return int64(n.pieces / other.pieces)
	default:
		return 0
	}
}
