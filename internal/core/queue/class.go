package queue

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// class is shared by like waiters, which differ only in their ttl and their wait.
// Whatever refuses one of them refuses those that would end no sooner.
type class struct {
	key   classKey
	shape *shape
}

// classKey is equal for like waiters. TestClassKeyCoversEveryFieldOfAWaiter fails if it misses a field.
type classKey struct {
	hardware       unique.Handle[string]
	project, group string
	startsAt       int64
	priority       int
	preemptible    bool
}

func classKeyOf(w *Waiter) classKey {
	lease := w.Demand.Lease
	hardware := unique.Make(solve.Key(w.Demand))
	return classKey{hardware, w.Project, w.Group, lease.StartsAt.UnixMicro(), lease.Priority, lease.Preemptible}
}

// shape is shared by the waiters that ask for the same hardware.
type shape struct {
	demand demand.Demand
	// facts is a cache, which lasts until the inventory changes.
	facts atomic.Pointer[shapeFacts]
}

// classifier gives new waiters the classes and shapes of like ones.
type classifier struct {
	// unindexed is searched in order, which for one new waiter is quicker than to index it.
	unindexed []*entry
	classes   map[classKey]*class
	shapes    map[unique.Handle[string]]*shape
}

func newClassifier(entries []*entry, newWaiters int) *classifier {
	c := &classifier{classes: map[classKey]*class{}, shapes: map[unique.Handle[string]]*shape{}}
	if newWaiters == 1 {
		c.unindexed = entries
		return c
	}
	for _, e := range entries {
		c.index(e.class)
	}
	return c
}

func (c *classifier) index(known *class) {
	c.classes[known.key] = known
	c.shapes[known.key.hardware] = known.shape
}

func (c *classifier) classOf(w *Waiter) *class {
	key := classKeyOf(w)
	for _, e := range c.unindexed {
		if e.class.key.hardware == key.hardware {
			c.index(e.class)
		}
	}
	if c.classes[key] == nil {
		known := c.shapes[key.hardware]
		if known == nil {
			known = &shape{demand: w.Demand}
		}
		c.index(&class{key, known})
	}
	return c.classes[key]
}

// shapeFacts is what follows from a shape and one version of the inventory.
type shapeFacts struct {
	inventory ledger.InventoryVersion
	// reach has the nodes that some part could use if nothing were held or down. It is empty if the whole could never
	// fit. pool is equal for equal reaches.
	reach      nodeSet
	pool       unique.Handle[string]
	isFeasible bool
	// mayNeedCleaning is set if any node within reach has a type that needs cleaning.
	mayNeedCleaning bool
	footprints      []solve.Footprint
	// isLone is set if it takes only one hold.
	isLone bool
	// least is the least that it counts against a quota, and size the least that it counts for fair share.
	least []leastCharge
	size  fairshare.Use
	// chargeVaries is set if it may count more than that, depending on where it goes.
	chargeVaries bool
}

func (e *entry) factsIn(l *ledger.Ledger) *shapeFacts {
	sh := e.shape
	if cached := sh.facts.Load(); cached != nil && cached.inventory == l.InventoryVersion() {
		return cached
	}
	facts := findFacts(l, sh.demand)
	sh.facts.Store(facts)
	return facts
}

func findFacts(l *ledger.Ledger, d demand.Demand) *shapeFacts {
	shapes := solve.AllShapes(d)
	facts := &shapeFacts{inventory: l.InventoryVersion(), reach: newNodeSet(l)}
	facts.footprints = solve.DistinctFootprints(shapes)
	facts.isLone = len(shapes) == 1 && facts.footprints[0].Count == 1

	declared := l.Nodes().Map(func(present *ledger.NodeState) *ledger.NodeState { return present.Node.Declared.Vacant })
	selections := solve.Selections(shapes, declared, solve.Unlimited())
	usable := solve.NodesFor(selections, func(state *ledger.NodeState, shapes []*solve.Shape) bool {
		return slices.ContainsFunc(shapes, func(sh *solve.Shape) bool { return sh.CouldUse(state) })
	})
	var seatModels []string
	unvisited := usable
	for position, state := range declared {
		seatModels = state.Node.AppendSeatModels(seatModels)
		if len(unvisited) > 0 && unvisited[0] == state {
			unvisited = unvisited[1:]
			facts.reach.add(position)
			facts.mayNeedCleaning = facts.mayNeedCleaning || state.Node.NeedsCleaning
		}
	}
	facts.isFeasible = len(usable) > 0
	if facts.isFeasible && !facts.isLone {
		facts.isFeasible = scheduler.New(l, ledger.Request{Demand: d}, solve.NewBudget(waiterSteps)).IsFeasible(usable)
	}
	if !facts.isFeasible {
		clear(facts.reach)
		selections = []solve.Selection{{Shapes: shapes}}
	}
	bytes, _ := binary.Append(nil, binary.LittleEndian, []uint64(facts.reach)) // Numbers always encode.
	facts.pool = unique.Make(string(bytes))

	boundsAll := solve.Allowance{BoundsDevices: true, Resources: []ledger.Resource{ledger.CPUMillis}, Left: []int64{0}}
	facts.chargeVaries = boundsAll.DependsOnPlacement(shapes)
	for _, selection := range selections {
		facts.addLeastCharges(selection, seatModels)
	}
	return facts
}

// addLeastCharges counts the least that the parts of a selection cost in quota and for fair share.
func (f *shapeFacts) addLeastCharges(selection solve.Selection, seatModels []string) {
	footprints := solve.Footprints(selection.Shapes)
	for i, sh := range selection.Shapes {
		each := footprints[i].Each
		if sh.Part.Whole {
			each = smallestNode(sh, selection.Nodes)
		} else if len(sh.Needs) == 1 && sh.Needs[0].Device.IsForSeats() {
			each.Cards = 0
		}
		f.least = append(f.least, leastCharges(sh, each, selection.Nodes, seatModels)...)
		f.size = f.size.With(fairshare.SizeOfPart(each, sh.Part.Whole), footprints[i].Count)
	}
}

// smallestNode is the least of each resource that any node has which a whole part could take. It has no seats.
func smallestNode(sh *solve.Shape, nodes ledger.Scope) ledger.Room {
	var least *ledger.Room
	for _, state := range nodes {
		if !sh.CouldUse(state) {
			continue
		}
		room := state.Vacated().Timeline().During(ledger.Span{End: 1})
		room.Cards = min(room.Cards, int64(state.Node.Accelerators())*api.WholeCard)
		if least == nil {
			least = &room
		}
		least.LowerTo(&room)
	}
	if least == nil {
		return ledger.Room{}
	}
	return *least
}

// allowsSomePart reports whether some room could take any part of the shape.
func (f *shapeFacts) allowsSomePart(room *ledger.Room) bool {
	return solve.AllowsAny(room, f.footprints)
}

// areRivals reports whether two waiters could use any of the same hardware.
func areRivals(l *ledger.Ledger, a, b *entry) bool {
	return a.Group == b.Group && (a.shape == b.shape || a.factsIn(l).reach.intersects(b.factsIn(l).reach))
}
