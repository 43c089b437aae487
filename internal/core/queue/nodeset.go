package queue

import (
	"math/bits"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// nodeSet has a bit for each position in [ledger.Ledger.Nodes].
type nodeSet []uint64

func newNodeSet(l *ledger.Ledger) nodeSet { return make(nodeSet, len(l.Nodes())/64+1) }

func (s nodeSet) add(position int) { s[position/64] |= 1 << (position % 64) }

func (s nodeSet) has(position int) bool { return s[position/64]&(1<<(position%64)) != 0 }

func (s nodeSet) addInstance(l *ledger.Ledger, name string) {
	if position, found := l.Position(name); found {
		s.add(position)
	}
}

func (s nodeSet) addHolds(l *ledger.Ledger, holds []api.Hold) {
	for i := range holds {
		s.addInstance(l, holds[i].Instance)
	}
}

func (s nodeSet) removeHolds(l *ledger.Ledger, holds []api.Hold) {
	for i := range holds {
		if position, found := l.Position(holds[i].Instance); found {
			s[position/64] &^= 1 << (position % 64)
		}
	}
}

func (s nodeSet) addAll(l *ledger.Ledger) {
	for position := range l.Nodes() {
		s.add(position)
	}
}

func (s nodeSet) isEmpty() bool { return !s.intersects(s) }

func (s nodeSet) intersects(other nodeSet) bool {
	for i := range s {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

func (s nodeSet) union(other nodeSet) nodeSet {
	union := slices.Clone(s)
	for i := range union {
		union[i] |= other[i]
	}
	return union
}

// statesWith lists the nodes that are both in the set and in another.
func (s nodeSet) statesWith(other nodeSet, l *ledger.Ledger) ledger.Scope {
	count := 0
	for i := range s {
		count += bits.OnesCount64(s[i] & other[i])
	}
	nodes := l.Nodes()
	states := make(ledger.Scope, 0, count)
	for i := range s {
		for word := s[i] & other[i]; word != 0; word &= word - 1 {
			states = append(states, nodes[i*64+bits.TrailingZeros64(word)])
		}
	}
	return states
}

// depthBits gives the plan depth, 16, as a power of two. That many waiters for one node have plans. Those further
// back may be passed by smaller claims until they move up. Each early release revises the plans for its hardware,
// so the cost of that grows with the depth.
const depthBits = 4

// depthCounter counts, for each node, the waiters with plans that could use it. Set i has bit i of every
// count, so that 64 nodes are counted at once. The last set has the nodes that have reached the plan depth.
type depthCounter [depthBits + 1]nodeSet

func newDepthCounter(l *ledger.Ledger) *depthCounter {
	var d depthCounter
	for i := range d {
		d[i] = newNodeSet(l)
	}
	return &d
}

func (d *depthCounter) add(nodes nodeSet) {
	for i, carry := range nodes {
		for _, bit := range d[:depthBits] {
			bit[i], carry = bit[i]^carry, bit[i]&carry
		}
		d[depthBits][i] |= carry
	}
}

// isFull reports whether every one of some nodes has reached the plan depth.
func (d *depthCounter) isFull(nodes nodeSet) bool {
	for i, full := range d[depthBits] {
		if nodes[i]&^full != 0 {
			return false
		}
	}
	return true
}
