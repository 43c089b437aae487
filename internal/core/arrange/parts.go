package arrange

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// part is one part of the problem.
type part struct {
	position int
	shape    *measuredShape
}

// measuredShape is a shape with what one of its parts wants.
type measuredShape struct {
	*solve.Shape
	// index is that of the shape in the problem, or of the shape that this one was narrowed from.
	index  int
	wanted room
	// reach is nil unless the shape's selector matches few nodes.
	reach reach
}

// partSet is some parts that are to be placed together, in the order of their positions.
type partSet struct {
	parts  []part
	wanted room
	// reaches has those of the parts that have one.
	reaches []reach
}

func newPartSet(parts []part) partSet {
	slices.SortFunc(parts, func(a, b part) int { return a.position - b.position })
	set := partSet{parts: parts}
	for _, p := range parts {
		set.wanted.add(&p.shape.wanted)
		if p.shape.reach != nil {
			set.reaches = append(set.reaches, p.shape.reach)
		}
	}
	return set
}

func (s *search) allParts() partSet {
	var parts []part
	for i, sh := range s.problem.Shapes {
		shape := &measuredShape{sh, i, s.meter.wantedBy(i), s.reaches[sh]}
		for _, position := range sh.Positions() {
			parts = append(parts, part{position, shape})
		}
	}
	return newPartSet(parts)
}

// shapes lists the parts as the solver takes them: by shape, the largest first.
func (set partSet) shapes() []*solve.Shape {
	var order []*measuredShape
	positions := map[*measuredShape][]int{}
	for _, p := range set.parts {
		if positions[p.shape] == nil {
			order = append(order, p.shape)
		}
		positions[p.shape] = append(positions[p.shape], p.position)
	}
	slices.SortStableFunc(order, func(a, b *measuredShape) int { return a.index - b.index })
	shapes := make([]*solve.Shape, len(order))
	for i, shape := range order {
		shapes[i] = shape.At(positions[shape])
	}
	return shapes
}

// narrowed is a copy of some parts that must also meet some conditions.
func narrowed(parts []part, conditions []where.Condition) []part {
	parts = slices.Clone(parts)
	copies := map[*measuredShape]*measuredShape{}
	for i, p := range parts {
		if copies[p.shape] == nil {
			shape := *p.shape
			shape.Shape = p.shape.Where(conditions...)
			copies[p.shape] = &shape
		}
		parts[i].shape = copies[p.shape]
	}
	return parts
}
