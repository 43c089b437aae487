package arrange

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// maxCountedShapes is how many of a claim's largest shapes have a dimension of their own. More would bound the
// search more tightly, and slow each of its steps. The number was chosen by hand.
const maxCountedShapes = 6

// The dimensions of a room, after one for each counted shape.
const (
	dimParts = maxCountedShapes + iota
	dimCards
	dimMillis
	dimMemory
	dimDisk
	dimensions
)

// room is an upper bound on what some nodes can give a claim, or is what some parts want. Parts that fit on the
// nodes want no more than their room in any dimension. For equal parts that are countable, the reverse holds too.
type room [dimensions]int64

func (r *room) add(other *room) {
	for dim := range r {
		r[dim] = ledger.Sum(r[dim], other[dim])
	}
}

func (r *room) raiseTo(other *room) {
	for dim := range r {
		r[dim] = max(r[dim], other[dim])
	}
}

// less is what is still wanted once some room is used.
func (r room) less(used *room) room {
	for dim := range r {
		r[dim] = max(r[dim]-used[dim], 0)
	}
	return r
}

func (r *room) covers(wanted *room) bool {
	for dim := range r {
		if r[dim] < wanted[dim] {
			return false
		}
	}
	return true
}

// times is how often the room covers what is wanted, up to a limit.
func (r *room) times(wanted *room, limit int) int {
	times := int64(limit)
	for dim := range r {
		if wanted[dim] > 0 {
			times = min(times, r[dim]/wanted[dim])
		}
	}
	return int(times)
}

// shareOf adds up, over the dimensions, the part of what is wanted that the room covers.
func (r *room) shareOf(wanted *room) float64 {
	var share float64
	for dim := range r {
		if wanted[dim] > 0 {
			share += float64(min(r[dim], wanted[dim])) / float64(wanted[dim])
		}
	}
	return share
}

// compare orders by the room for the largest shape first.
func (r *room) compare(other *room) int { return slices.Compare(r[:], other[:]) }

// meter measures nodes and parts in the dimensions that suit one problem.
type meter struct {
	problem *solve.Problem
	// counted has the shapes that have a dimension.
	counted []*solve.Shape
	// totals is nil if there is only one shape, whose own dimension says all.
	totals *solve.Totals
	// countsParts is false if any part is a TPU slice, which takes no whole number of parts from each node.
	countsParts bool
}

func newMeter(p *solve.Problem) meter {
	m := meter{problem: p, counted: p.Shapes[:min(len(p.Shapes), maxCountedShapes)]}
	onOneNode := slices.DeleteFunc(slices.Clone(p.Shapes), (*solve.Shape).WantsSlice)
	m.countsParts = len(onOneNode) == len(p.Shapes)
	if len(p.Shapes) > 1 {
		m.totals = solve.NewTotals(onOneNode)
	}
	return m
}

// wantedBy is what one part wants, given the index of its shape in the problem.
func (m *meter) wantedBy(shape int) room {
	sh := m.problem.Shapes[shape]
	var wanted room
	if shape < len(m.counted) {
		wanted[shape] = sh.Units()
	}
	if m.countsParts {
		wanted[dimParts] = 1
	}
	if m.totals != nil && !sh.WantsSlice() {
		wanted[dimMillis], wanted[dimMemory], wanted[dimDisk] = sh.Takes.Millis, sh.Takes.Memory, sh.Takes.Disk
		for _, need := range sh.Needs {
			wanted[dimCards] += need.LeastCards()
		}
	}
	return wanted
}

// roomOn measures one node, given its states. It has several if they are bundles. The room is zero if the node can
// take no part.
func (m *meter) roomOn(states []*ledger.NodeState) room {
	var r room
	for _, s := range states {
		here := m.roomIn(s)
		r.add(&here)
	}
	if m.problem.Strategy == demand.StrictSpread && m.countsParts {
		r.limitParts(1)
	}
	return r
}

func (m *meter) roomIn(s *ledger.NodeState) room {
	var r room
	m.problem.Steps.Spend(len(m.counted) * solve.StepsToVisit)
	if m.countsParts && m.problem.BarredByKept(s) {
		return r
	}
	// Shapes of one size compete for the same space, so only the one that has most of it counts.
	var mostOfSize int64
	for i, sh := range m.counted {
		r[i] = sh.RoomOn(s)
		if i > 0 && !sh.SameSize(m.counted[i-1]) {
			r[dimParts] += mostOfSize
			mostOfSize = 0
		}
		mostOfSize = max(mostOfSize, r[i])
	}
	r[dimParts] += mostOfSize
	if len(m.counted) < len(m.problem.Shapes) && !s.Node.OutOfService {
		r[dimParts] = api.MaxParts
	}
	if m.totals != nil && r[dimParts] > 0 {
		free := &s.Free.Amounts
		r[dimCards] = m.totals.UsableCards(s)
		r[dimMillis], r[dimMemory], r[dimDisk] = max(free.Millis, 0), max(free.Memory, 0), max(free.Disk, 0)
	}
	return r
}

// limitParts lowers the dimensions that count parts.
func (r *room) limitParts(most int64) {
	for dim := range dimParts + 1 {
		r[dim] = min(r[dim], most)
	}
}
