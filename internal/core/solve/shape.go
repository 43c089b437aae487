package solve

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Shape is what equal parts of a claim ask for. The solver counts the parts of a shape,
// and never tells them apart. Shapes cache matches, so they are not for concurrent use.
type Shape struct {
	// Part is the first of the parts.
	Part   *demand.Part
	Takes  ledger.Amounts
	Needs  []*Need
	Filter *ledger.Filter

	positions  []int  // of the parts in the demand, ascending
	cards      int64  // the least that a part takes of cards, in ten-thousandths
	devicesKey string // equal for equal needs
	preferKey  string // equal for equal preferences
	topology   demand.Topology
	request    int // see FallbackOrder
}

// ShapeKey is equal for parts that the solver need not tell apart.
// TestKeyCoversEveryFieldOfADemand fails if a field of a part is missing here.
type ShapeKey struct {
	whole    bool
	takes    ledger.Amounts
	bundle   int
	selector string
	devices  string
	prefer   string
	request  int
}

func (sh *Shape) key() ShapeKey {
	return ShapeKey{sh.Part.Whole, sh.Takes, sh.Part.Bundle, sh.Filter.Key, sh.devicesKey, sh.preferKey, sh.request}
}

// KeyWithoutRequest is equal for shapes that differ at most in which request that falls back they belong to.
func (sh *Shape) KeyWithoutRequest() ShapeKey {
	key := sh.key()
	key.request = 0
	return key
}

// Key is equal for demands that make the same problem, whatever their parts' names.
// The order of the parts counts only if a topology groups them.
func Key(d demand.Demand) string {
	text := fmt.Appendf(nil, "%s %#v", d.Strategy, []demand.Level(d.Topology))
	for _, e := range d.Elastic {
		text = fmt.Appendf(text, " %#v", e)
	}
	if d.SameModel {
		text = append(text, " same model"...)
	}
	for _, sh := range AllShapes(d) {
		text = fmt.Appendf(text, " %d %#v", sh.Count(), sh.key())
		if d.Topology.LargestGroup() > 1 {
			text = fmt.Append(text, sh.positions)
		}
	}
	return string(text)
}

// AllShapes is ShapesOf for all the parts of a demand.
func AllShapes(d demand.Demand) []*Shape {
	positions := make([]int, len(d.Parts))
	for i := range positions {
		positions[i] = i
	}
	return ShapesOf(d, positions)
}

// ShapesOf groups the parts at some positions by shape, the largest first. That
// order does not depend on the order of the parts.
func ShapesOf(d demand.Demand, positions []int) []*Shape {
	var shapes []*Shape
	builder := shapeBuilder{filters: map[string]*ledger.Filter{}, needs: map[string][]*Need{}}
	byKey := map[ShapeKey]*Shape{}
	for run := range ledger.Runs(positions, func(a, b int) bool { return areAlike(&d.Parts[a], &d.Parts[b]) }) {
		sh := builder.build(&d.Parts[run[0]], d.TopologyFor(&d.Parts[run[0]]))
		key := sh.key()
		if known := byKey[key]; known != nil {
			sh = known
		} else {
			byKey[key] = sh
			shapes = append(shapes, sh)
		}
		sh.positions = append(sh.positions, run...)
	}
	slices.SortFunc(shapes, largerFirst)
	return shapes
}

// areAlike reports whether two parts have one shape.
func areAlike(a, b *demand.Part) bool {
	sharesModel := !a.FallsBack() || a.Key.Request == b.Key.Request
	return sharesModel && a.SameShape(*b) && a.Selector.SamePreferences(b.Selector)
}

// largerFirst puts whole instances first, then the parts that ask for particular cards, and then the rest by size.
func largerFirst(a, b *Shape) int {
	order := cmp.Or(
		trueFirst(a.Part.Whole, b.Part.Whole),
		trueFirst(a.hasIndices(), b.hasIndices()),
		cmp.Compare(b.cards, a.cards),
		cmp.Compare(b.Takes.Millis, a.Takes.Millis),
	)
	if order != 0 {
		return order // This mostly spares the comparisons of strings below.
	}
	return cmp.Or(
		cmp.Compare(b.Takes.Memory, a.Takes.Memory),
		cmp.Compare(b.Takes.Disk, a.Takes.Disk),
		cmp.Compare(b.Takes.Cores, a.Takes.Cores),
		strings.Compare(a.devicesKey, b.devicesKey),
		strings.Compare(b.Filter.Key, a.Filter.Key),
		b.Part.Bundle-a.Part.Bundle,
		strings.Compare(b.preferKey, a.preferKey),
		a.request-b.request,
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// shapeBuilder gives equal filters and equal needs one address, so that the solver can compare pointers.
type shapeBuilder struct {
	filters map[string]*ledger.Filter
	needs   map[string][]*Need
	// previous is the shape built last. The next part usually has the same selector.
	previous *Shape
	// requests has the number of each request that falls back.
	requests map[string]int
}

// requestNumber is the value of Shape.request for a part.
func (b *shapeBuilder) requestNumber(p *demand.Part) int {
	if !p.FallsBack() {
		return 0
	}
	if b.requests == nil {
		b.requests = map[string]int{}
	}
	if b.requests[p.Key.Request] == 0 {
		b.requests[p.Key.Request] = len(b.requests) + 1
	}
	return b.requests[p.Key.Request]
}

func (b *shapeBuilder) build(p *demand.Part, topology demand.Topology) *Shape {
	sh := &Shape{
		Part: p,
		Takes: ledger.Amounts{
			Millis: p.CPUMillis,
			Cores:  int64(p.ExclusiveCores()),
			Memory: p.MemoryBytes,
			Disk:   p.DiskBytes,
		},
		Filter:     b.filter(p.Selector),
		devicesKey: devicesKey(p.Devices),
		request:    b.requestNumber(p),
		topology:   topology,
	}
	for _, condition := range p.Selector.Prefer {
		sh.preferKey += strconv.Quote(condition.String())
	}
	sh.Needs = b.needs[sh.devicesKey]
	if sh.Needs == nil {
		sh.Needs = make([]*Need, len(p.Devices))
		for i, device := range p.Devices {
			sh.Needs[i] = NewNeed(device)
		}
		b.needs[sh.devicesKey] = sh.Needs
	}
	for _, need := range sh.Needs {
		sh.cards += need.LeastCards()
	}
	b.previous = sh
	return sh
}

func (b *shapeBuilder) filter(selector demand.Selector) *ledger.Filter {
	if b.previous != nil && b.previous.Part.Selector.Equal(selector) {
		return b.previous.Filter
	}
	filter := ledger.NewFilter(selector)
	if known := b.filters[filter.Key]; known != nil {
		return known
	}
	b.filters[filter.Key] = filter
	return filter
}

// devicesKey ends each field with a NUL, which no name contains. Its order breaks ties between shapes.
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
		if n.FallsBack() || n.Model.Names != nil || n.Model.MaxMemory > 0 || n.Indices != nil {
			key = fmt.Appendf(key, "%d %d %d %q %q\x00",
				n.Model.MinMemory, n.Model.MaxMemory, n.Indices, n.Model.Names, devicesKey(n.Choices))
		}
	}
	return string(key)
}

// Count is the number of parts that have the shape.
func (sh *Shape) Count() int { return len(sh.positions) }

// Positions lists the positions of the shape's parts in the demand, ascending. Callers must not modify it.
func (sh *Shape) Positions() []int { return sh.positions }

// FallbackOrder numbers the requests that fall back, from 1 in the order of their names. It is 0 for any other part.
// Each such request has its own shape, because each chooses its own model.
func (sh *Shape) FallbackOrder() int { return sh.request }

// CountParts is the number of parts of all the shapes.
func CountParts(shapes []*Shape) int {
	parts := 0
	for _, sh := range shapes {
		parts += sh.Count()
	}
	return parts
}

// Allows reports whether a part may go to a node or bundle, if there is room.
func (sh *Shape) Allows(s *ledger.NodeState) bool {
	return !s.Node.OutOfService &&
		sh.AllowsBundle(s) &&
		sh.Filter.Matches(s.Node) &&
		s.Node.HasValues(sh.topology)
}

// AllowsBundle reports whether the part's bundle index, if it has one, is that of the state.
func (sh *Shape) AllowsBundle(s *ledger.NodeState) bool {
	return s.Bundle == nil || sh.Part.Bundle == demand.AnyBundle || sh.Part.Bundle == s.BundleIndex()
}

// CouldUse reports whether a part could use a node or bundle if nothing were held there.
func (sh *Shape) CouldUse(s *ledger.NodeState) bool {
	if !sh.Allows(s) {
		return false
	}
	if sh.copies(s.Node, &s.Vacated().Free) > 0 {
		return true
	}
	isPartOfSlice := func(b ledger.Bank) bool { return sh.Needs[0].SpannedBy(&b) }
	return sh.WantsSlice() && slices.ContainsFunc(s.Node.Banks, isPartOfSlice)
}

// copies is how many parts of the shape fit in the free space. With several device
// needs it is an upper bound, since they may compete for cards.
func (sh *Shape) copies(n *ledger.Node, free *ledger.Free) int64 {
	if sh.Part.Whole {
		if free.CanGrantWhole() {
			return 1
		}
		return 0
	}
	copies := timesWithin(free.Amounts, sh.Takes)
	for i := 0; i < len(sh.Needs) && copies > 0; i++ {
		copies = min(copies, sh.Needs[i].copies(n, free))
	}
	return copies
}

// timesWithin is how often each fits in total. It stops at a number that no claim
// reaches, so that sums of it cannot overflow.
func timesWithin(total, each ledger.Amounts) int64 {
	if !total.Covers(each) {
		return 0
	}
	return min(
		quotient(total.Millis, each.Millis),
		quotient(total.Cores, each.Cores),
		quotient(total.Memory, each.Memory),
		quotient(total.Disk, each.Disk),
		math.MaxInt32,
	)
}

// quotient is a divided by b, or the largest int64 if b is 0.
func quotient(a, b int64) int64 {
	if b == 0 {
		return math.MaxInt64
	}
	return a / b
}

func anyNeed(shapes []*Shape, test func(*Need) bool) bool {
	return slices.ContainsFunc(shapes, func(sh *Shape) bool { return slices.ContainsFunc(sh.Needs, test) })
}
