package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// Footprint is the least room that the parts of a shape take, as totals.
type Footprint struct {
	// Each is the room of one part on one node, and Count is the number of parts. For a TPU
	// slice, which may span hosts, they are one chip and the number of chips.
	Each  ledger.Room
	Count int64
}

// Footprints lists the footprint of each shape.
func Footprints(shapes []*Shape) []Footprint {
	footprints := make([]Footprint, len(shapes))
	for i, sh := range shapes {
		footprints[i] = sh.footprint()
	}
	return footprints
}

// DistinctFootprints is Footprints without the repeats of shapes that differ only in their selectors.
func DistinctFootprints(shapes []*Shape) []Footprint {
	return slices.CompactFunc(Footprints(shapes), func(a, b Footprint) bool { return a.Each == b.Each })
}

func (sh *Shape) footprint() Footprint {
	parts := int64(sh.Count())
	switch {
	case sh.Part.Whole:
		return Footprint{ledger.Room{Idle: 1}, parts}
	case sh.WantsSlice():
		return Footprint{ledger.Room{Cards: api.WholeCard, WholeCards: 1}, parts * int64(sh.Needs[0].pieces)}
	}
	room := ledger.Room{Millis: sh.Takes.Millis, Memory: sh.Takes.Memory, Disk: sh.Takes.Disk}
	for _, n := range sh.Needs {
		room.Cards += max(n.LeastCards(), 1)
		if n.TakesWholeCards() {
			room.WholeCards += int64(n.pieces)
		}
	}
	return Footprint{room, parts}
}

// AllowsAny reports whether some room covers one part of any of the footprints.
func AllowsAny(room *ledger.Room, footprints []Footprint) bool {
	for i := range footprints {
		if room.Covers(&footprints[i].Each) {
			return true
		}
	}
	return false
}

// SameSize reports whether the parts of two shapes take the same from a node, whatever their selectors.
func (sh *Shape) SameSize(other *Shape) bool {
	return sh.Part.Whole == other.Part.Whole && sh.Takes == other.Takes && slices.Equal(sh.Needs, other.Needs)
}

// Units is what one part counts in [Shape.RoomOn]. That is 1 or, for a TPU slice, its chips.
func (sh *Shape) Units() int64 {
	if sh.WantsSlice() {
		return int64(sh.Needs[0].pieces)
	}
	return 1
}

// RoomOn is an upper bound on the units of the shape that a node or bundle can take.
func (sh *Shape) RoomOn(s *ledger.NodeState) int64 {
	room := sh.copies(s.Node, &s.Free) * sh.Units()
	for i := 0; sh.WantsSlice() && i < len(s.Node.Banks); i++ {
		if bank := &s.Node.Banks[i]; sh.Needs[0].SpannedBy(bank) {
			chips, _ := sh.Needs[0].supply(&s.Free, bank)
			room += chips
		}
	}
	if room == 0 || !sh.Allows(s) {
		return 0
	}
	return room
}
