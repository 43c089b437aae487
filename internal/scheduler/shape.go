package scheduler

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// shape is what equal parts of a claim ask for.
type shape struct {
	*demand.Part       // the first
	parts        []int // positions in the demand, ascending
	takes        amounts
	cards        int64  // the least that a part takes of cards, in ten-thousandths
	devicesKey   string // equal for equal needs
	needs        []*need
	filter       *filter
	colocateBy   string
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
	var shapes []*shape
	pool, byKey := shapePool{filters: map[string]*filter{}, needs: map[string][]*need{}}, map[shapeKey]*shape{}
	for alike := range runs(parts, func(a, b int) bool { return d.Parts[a].SameShape(d.Parts[b]) }) {
		sh := pool.shape(&d.Parts[alike[0]], d.ColocateBy)
		key := shapeKey{sh.Whole, sh.takes, sh.Bundle, sh.filter, sh.devicesKey}
		if byKey[key] == nil {
			byKey[key], shapes = sh, append(shapes, sh)
		}
		byKey[key].parts = append(byKey[key].parts, alike...)
	}
	slices.SortFunc(shapes, largerFirst)
	return shapes
}

func allShapes(d demand.Demand) []*shape {
	parts := make([]int, len(d.Parts))
	for i := range parts {
		parts[i] = i
	}
	return shapesOf(d, parts)
}

func largerFirst(a, b *shape) int {
	if order := cmp.Or(falseFirst(b.Whole, a.Whole), cmp.Compare(b.cards, a.cards), cmp.Compare(b.takes.millis, a.takes.millis)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(b.takes.memory, a.takes.memory), cmp.Compare(b.takes.disk, a.takes.disk), cmp.Compare(b.takes.cores, a.takes.cores),
		strings.Compare(a.devicesKey, b.devicesKey), strings.Compare(b.filter.key, a.filter.key), b.Bundle-a.Bundle)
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

// shapePool lets the shapes of a claim share their filters and needs.
type shapePool struct {
	filters map[string]*filter
	needs   map[string][]*need
	// last is the shape made before, whose selector the next mostly has.
	last *shape
}

func (sp *shapePool) shape(p *demand.Part, colocateBy string) *shape {
	sh := &shape{
		Part: p, takes: amounts{p.CPUMillis, int64(p.ExclusiveCores()), p.MemoryBytes, p.DiskBytes},
		colocateBy: colocateBy, devicesKey: devicesKey(p.Devices),
	}
	if sp.last != nil && sp.last.Selector.Equal(p.Selector) {
		sh.filter = sp.last.filter
	} else {
		made := newFilter(p.Selector)
		sh.filter = cmp.Or(sp.filters[made.key], made)
		sp.filters[made.key] = sh.filter
	}
	if sh.needs = sp.needs[sh.devicesKey]; sh.needs == nil {
		sh.needs = newNeeds(p.Devices)
		sp.needs[sh.devicesKey] = sh.needs
	}
	for _, n := range sh.needs {
		sh.cards += n.amount()
	}
	sp.last = sh
	return sh
}

// devicesKey ends each field with a NUL, which no name contains.
func devicesKey(needs []demand.DeviceNeed) string {
	key := make([]byte, 0, 64)
	for _, n := range needs {
		for _, number := range []int64{int64(n.Kind), int64(n.Count), n.Fraction, n.Streams, n.LatencyMicros} {
			key = append(strconv.AppendInt(key, number, 10), 0)
		}
		for _, text := range []string{n.Model.Name, n.Model.Pattern, n.Partition} {
			key = append(append(key, text...), 0)
		}
		for _, class := range n.Classes {
			key = append(append(key, class...), 0)
		}
	}
	return string(key)
}

// allows reports whether the shape may go to a site, were there room.
func (sh *shape) allows(s *site) bool {
	return !s.drained && sh.allowsBundle(s) && sh.filter.matches(s.machine) && (sh.colocateBy == "" || s.valueOf(sh.colocateBy) != "")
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
