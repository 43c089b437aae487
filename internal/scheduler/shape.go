package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// shape is what equal parts of a claim ask for.
type shape struct {
	demand.Part
	parts      []int // positions in the demand, ascending
	takes      amounts
	needs      []*need
	filter     *filter
	colocateBy string
}

// shapeKey is equal for parts of one shape.
type shapeKey struct {
	whole   bool
	takes   amounts
	bundle  int
	filter  *filter
	devices string
}

// shapesOf groups some parts of a demand by shape, the largest first. The order
// does not depend on that of the parts.
func shapesOf(d demand.Demand, parts []int) []*shape {
	var pool shapePool
	byKey := map[shapeKey]*shape{}
	for _, i := range parts {
		p := &d.Parts[i]
		key := pool.key(p)
		if byKey[key] == nil {
			byKey[key] = &shape{Part: *p, takes: key.takes, needs: pool.needs, filter: key.filter, colocateBy: d.ColocateBy}
		}
		byKey[key].parts = append(byKey[key].parts, i)
	}
	var shapes []*shape
	for _, key := range slices.SortedFunc(maps.Keys(byKey), func(a, b shapeKey) int {
		return cmp.Or(largerFirst(byKey[a], byKey[b]), strings.Compare(a.devices, b.devices), strings.Compare(a.filter.key, b.filter.key), b.bundle-a.bundle)
	}) {
		shapes = append(shapes, byKey[key])
	}
	return shapes
}

func largerFirst(a, b *shape) int {
	return cmp.Or(falseFirst(b.Whole, a.Whole), cmp.Compare(b.cards(), a.cards()), cmp.Compare(b.takes.millis, a.takes.millis),
		cmp.Compare(b.takes.memory, a.takes.memory), cmp.Compare(b.takes.disk, a.takes.disk), cmp.Compare(b.takes.cores, a.takes.cores))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

// shapePool lets the parts of a claim share their filters and needs. It also
// keeps those of the last part, since neighbours are mostly alike.
type shapePool struct {
	last       *demand.Part
	filter     *filter
	needs      []*need
	devices    string
	allFilters map[string]*filter
	allNeeds   map[string][]*need
}

func (sp *shapePool) key(p *demand.Part) shapeKey {
	if sp.last == nil {
		sp.allFilters, sp.allNeeds = map[string]*filter{}, map[string][]*need{}
	}
	if sp.last == nil || !sp.last.Selector.Equal(p.Selector) {
		made := newFilter(p.Selector)
		sp.filter = cmp.Or(sp.allFilters[made.key], made)
		sp.allFilters[made.key] = sp.filter
	}
	if sp.last == nil || !slices.EqualFunc(sp.last.Devices, p.Devices, demand.DeviceNeed.Equal) {
		sp.devices = devicesKey(p.Devices)
		if sp.allNeeds[sp.devices] == nil {
			sp.allNeeds[sp.devices] = newNeeds(p.Devices)
		}
		sp.needs = sp.allNeeds[sp.devices]
	}
	sp.last = p
	takes := amounts{p.CPUMillis, int64(p.ExclusiveCores()), p.MemoryBytes, p.DiskBytes}
	return shapeKey{p.Whole, takes, p.Bundle, sp.filter, sp.devices}
}

func devicesKey(needs []demand.DeviceNeed) string {
	var key []byte
	for _, n := range needs {
		key = fmt.Appendf(key, "%d %s %q %q %q %d %d %d %d;",
			n.Kind, n.Classes, n.Model.Name, n.Model.Pattern, n.Partition, n.Count, n.Fraction, n.Streams, n.LatencyMicros)
	}
	return string(key)
}

// cards is the least that one part takes of cards, in ten-thousandths.
func (sh *shape) cards() int64 {
	var cards int64
	for _, n := range sh.needs {
		cards += n.amount()
	}
	return cards
}

// allows reports whether the shape may go to a site, were there room.
func (sh *shape) allows(s *site) bool {
	return !s.Drain && sh.allowsBundle(s) && sh.filter.matches(s.machine) && (sh.colocateBy == "" || s.values[sh.colocateBy].text != "")
}

func (sh *shape) allowsBundle(s *site) bool {
	return s.bundle == nil || sh.Bundle == demand.AnyBundle || sh.Bundle == s.bundleIndex()
}

// copies is how many parts of the shape a room has space for. With several
// device needs it is an upper bound, since they may compete for cards.
func (sh *shape) copies(m *machine, r *room) int64 {
	if sh.Whole {
		return one(r.grantsWhole())
	}
	copies := r.times(sh.takes)
	for i := 0; i < len(sh.needs) && copies > 0; i++ {
		copies = min(copies, sh.needs[i].copies(m, r))
	}
	return copies
}

// times is how often b goes into a, up to a number that no claim reaches.
func (a amounts) times(b amounts) int64 {
	if !a.covers(b) {
		return 0
	}
	return min(quotient(a.millis, b.millis), quotient(a.cores, b.cores), quotient(a.memory, b.memory), quotient(a.disk, b.disk), math.MaxInt32)
}

func quotient(a, b int64) int64 {
	if b == 0 {
		return math.MaxInt64
	}
	return a / b
}

func one(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func countParts(shapes []*shape) int {
	parts := 0
	for _, sh := range shapes {
		parts += len(sh.parts)
	}
	return parts
}
