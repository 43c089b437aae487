package queue

import (
	"fmt"
	"slices"
	"sync/atomic"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// class is shared by like waiters. They ask for the same hardware, in the same project and
// group and with the same start, whatever their TTL. Much work is done once for each class.
type class struct {
	key unique.Handle[string]
	// reach is a cache. It outlives views, since it depends on the inventory alone.
	reach atomic.Pointer[reach]
}

// classKey is equal for like waiters. TestClassKeyCoversEveryFieldOfAWaiter fails if it misses a field.
func classKey(w *Waiter) unique.Handle[string] {
	return unique.Make(fmt.Sprintf("%q %q %d %s", w.Project, w.Group, w.StartsAt.UnixMicro(), solve.Key(w.Demand)))
}

// classOf finds the class of the like waiters in the queue, or makes a new one.
func (q Queue) classOf(w *Waiter) *class {
	key := classKey(w)
	for _, e := range q.entries {
		if e.class.key == key {
			return e.class
		}
	}
	return &class{key: key}
}

// nodeSet has a bit for each position in [ledger.Ledger.Nodes].
type nodeSet []uint64

func newNodeSet(l *ledger.Ledger) nodeSet { return make(nodeSet, len(l.Nodes())/64+1) }

func (s nodeSet) add(position int) { s[position/64] |= 1 << (position % 64) }

func (s nodeSet) intersects(other nodeSet) bool {
	for i := range s {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

func nodesOf(l *ledger.Ledger, holds []api.Hold) nodeSet {
	nodes := newNodeSet(l)
	for _, h := range holds {
		if position, found := l.Position(h.Instance); found {
			nodes.add(position)
		}
	}
	return nodes
}

// usableNodes is the nodes that some part of a demand could use if nothing were held. It
// reports false if the steps run out.
func usableNodes(l *ledger.Ledger, d demand.Demand, steps *solve.Budget) (nodeSet, bool) {
	nodes := newNodeSet(l)
	shapes := solve.AllShapes(d)
	for position, state := range l.Nodes() {
		couldUse := func(sh *solve.Shape) bool { return steps.Spend(solve.StepsToVisit) && sh.CouldUse(state) }
		if slices.ContainsFunc(shapes, couldUse) {
			nodes.add(position)
		}
		if steps.Exhausted() {
			return nil, false
		}
	}
	return nodes, true
}

// reach is the usable nodes of a class, in one version of the inventory.
type reach struct {
	inventory ledger.InventoryVersion
	nodes     nodeSet
}

// reachOf is usableNodes for a waiter, with a cache.
func (v *View) reachOf(e *entry, steps *solve.Budget) (nodeSet, bool) {
	inventory := v.ledger.InventoryVersion()
	if cached := e.class.reach.Load(); cached != nil && cached.inventory == inventory {
		return cached.nodes, true
	}
	nodes, finished := usableNodes(v.ledger, e.waiter.Demand, steps)
	if finished {
		e.class.reach.Store(&reach{inventory, nodes})
	}
	return nodes, finished
}

// anyCouldUse reports whether any of the first so many waiters, among those in a group,
// could use any of some nodes. If the steps run out, it errs towards true.
func (v *View) anyCouldUse(ahead int, group string, nodes nodeSet, steps *solve.Budget) bool {
	var previous *class
	for _, e := range v.queue.entries[:ahead] {
		if e.class == previous || e.waiter.Group != group {
			continue
		}
		previous = e.class
		if usable, finished := v.reachOf(e, steps); !finished || usable.intersects(nodes) {
			return true
		}
	}
	return false
}
