package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// This file makes shapes from other shapes, for the packages that narrow a problem.

// At is a copy of the shape that has only the parts at some of its positions, which must be ascending.
func (sh *Shape) At(positions []int) *Shape {
	some := *sh
	some.positions = positions
	return &some
}

// Where is a copy of the shape whose parts must also meet some conditions.
func (sh *Shape) Where(conditions ...where.Condition) *Shape {
	part := *sh.Part
	part.Selector.Where = slices.Concat(part.Selector.Where, conditions)
	narrowed := *sh
	narrowed.Part = &part
	narrowed.Filter = ledger.NewFilter(part.Selector)
	return &narrowed
}

// WithNeeds is a copy of the shape in which each need is replaced, and which does not fall back.
func (sh *Shape) WithNeeds(replace func(*Need) *Need) *Shape {
	changed := *sh
	changed.Part = new(*sh.Part)
	changed.Part.Devices = make([]demand.DeviceNeed, len(sh.Needs))
	changed.Needs = make([]*Need, len(sh.Needs))
	changed.request, changed.cards = 0, 0
	for i, need := range sh.Needs {
		changed.Needs[i] = replace(need)
		changed.Part.Devices[i] = changed.Needs[i].Device
		changed.cards += changed.Needs[i].LeastCards()
	}
	changed.devicesKey = devicesKey(changed.Part.Devices)
	return &changed
}

// MergeShapes changes some results of [Shape.WithNeeds] into what ShapesOf would give: the equal ones are one, equal
// needs have one address, and the largest comes first.
func MergeShapes(shapes []*Shape) []*Shape {
	var merged []*Shape
	needs := map[string][]*Need{}
	byKey := map[ShapeKey]*Shape{}
	for _, sh := range shapes {
		if known := byKey[sh.key()]; known != nil {
			known.positions = append(known.positions, sh.positions...)
			continue
		}
		if needs[sh.devicesKey] == nil {
			needs[sh.devicesKey] = sh.Needs
		}
		sh.Needs = needs[sh.devicesKey]
		sh.positions = slices.Clone(sh.positions)
		byKey[sh.key()] = sh
		merged = append(merged, sh)
	}
	for _, sh := range merged {
		slices.Sort(sh.positions)
	}
	slices.SortFunc(merged, largerFirst)
	return merged
}
