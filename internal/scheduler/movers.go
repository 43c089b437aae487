package scheduler

import (
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// mostCombined is how many movable parts are few enough to try in every combination.
const mostCombined = 10

// mover is a part that may stay where it is, or move.
type mover struct {
	placed
	site *site // of its first hold
}

// choices yields sets of the movable parts to leave in place, the largest first,
// and never the empty set.
func (u update) choices(d demand.Demand) iter.Seq[[]placed] {
	if len(u.movable) <= mostCombined {
		return u.combinations
	}
	return func(yield func([]placed) bool) {
		frames := u.frames(d)
		for moved := 0; moved < len(u.movable); moved = 2*moved + 1 {
			for _, frame := range frames {
				if moved < len(frame) && !yield(frame[:len(frame)-moved]) {
					return
				}
			}
		}
	}
}

func (u update) combinations(yield func([]placed) bool) {
	for size := len(u.movable); size > 0; size-- {
		for set := range uint(1) << len(u.movable) {
			if bits.OnesCount(set) != size {
				continue
			}
			var staying []placed
			for i, m := range u.movable {
				if set>>i&1 == 1 {
					staying = append(staying, m.placed)
				}
			}
			if !yield(staying) {
				return
			}
		}
	}
}

// frames sorts the movable parts into sets that the rules let stay together, the largest first.
func (u update) frames(d demand.Demand) [][]placed {
	byPlace, occupied := map[string][]placed{}, map[string]bool{}
	for _, p := range u.pinned {
		occupied[p.holds[0].Instance] = true
	}
	for _, m := range u.movable {
		place := m.site.valueOf(d.ColocateBy)
		if d.Strategy == demand.StrictPack {
			place = m.site.Name
		}
		if d.Strategy != demand.StrictSpread || !occupied[m.site.Name] {
			byPlace[place], occupied[m.site.Name] = append(byPlace[place], m.placed), true
		}
	}
	var frames [][]placed
	for _, place := range slices.Sorted(maps.Keys(byPlace)) {
		frames = append(frames, byPlace[place])
	}
	slices.SortStableFunc(frames, func(a, b []placed) int { return len(b) - len(a) })
	return frames
}
