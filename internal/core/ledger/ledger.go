// Package ledger records the inventory of a fleet and what is held on it over time.
// It answers two questions: what is free during a window, and what a project has.
// It decides nothing, and reads no clock: callers say what time it is.
//
// A [Node] is the fixed hardware of one instance. A [NodeState] is a node, or one
// bundle of a resource group on it, together with its holds and what they leave
// [Free]. Neither changes once it is made, so clones of a ledger share them.
package ledger

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Ledger is an inventory and the claims that hold it. It keeps the values that it is
// given, so callers must not modify them afterwards.
//
// Grant, Release and the methods whose names begin with Put, Set or Remove need
// the ledger to themselves. All other methods, Clone included, may run concurrently.
type Ledger struct {
	types  *btree.Map[string, demand.Type]
	claims *btree.Map[string, *Claim]
	// accounts has an entry for each project that has a quota.
	accounts *btree.Map[string, projectAccounts]
	// orphans has the holds on instances that the ledger lacks, by instance name.
	orphans *btree.Map[string, []Entry]
	// maintenance is in the order of its ends. It is replaced and never changed, so that clones can share it.
	maintenance []*Claim

	nodes      Scope
	nodesOwner *owner
	inventory  InventoryVersion
	nextSerial int32

	insideGroup nameIndex // ids of reservations, by the id of their group
	byProperty  nameIndex // names of instances, by type and by attribute value
	byUUID      nameIndex // names of instances, by lower-case card UUID
	bySlice     nameIndex // names of instances, by TPU slice
	free        FreeIndex
	kinds       kindCounts
	mix         Mix
	preemptible priorityCounts

	// cloning serialises Clone, which writes to owner and to each tree's own
	// copy-on-write marker. Readers look at neither.
	cloning sync.Mutex
	owner   *owner
}

// owner marks the data that a ledger may change in place. Data with another owner
// is shared with a clone, and is copied before its first change. The type has a
// size so that each value has its own address.
type owner struct{ _ byte }

// InventoryVersion is equal for two ledgers only if they have the same types and instances.
// The conditions of those instances may differ.
type InventoryVersion struct{ index *whereIndex }

// treeDegree keeps B-tree nodes at 31 items or fewer. The library's default is twice
// that, which doubles the bytes that the first write after a Clone has to copy.
const treeDegree = 16

// New makes an empty ledger.
func New() *Ledger {
	return &Ledger{
		types:       btree.NewMap[string, demand.Type](treeDegree),
		claims:      btree.NewMap[string, *Claim](treeDegree),
		accounts:    btree.NewMap[string, projectAccounts](treeDegree),
		orphans:     btree.NewMap[string, []Entry](treeDegree),
		inventory:   InventoryVersion{new(whereIndex)},
		insideGroup: newNameIndex(),
		byProperty:  newNameIndex(),
		byUUID:      newNameIndex(),
		bySlice:     newNameIndex(),
		free:        FreeIndex{buckets: map[BucketKey]*bucket{}},
		owner:       new(owner),
	}
}

// Clone makes an independent copy. The two ledgers share their data until one of
// them writes, so the cost does not grow with the number of instances or claims.
func (l *Ledger) Clone() *Ledger {
	l.cloning.Lock()
	defer l.cloning.Unlock()
	l.owner = new(owner)
	return &Ledger{
		types:       l.types.Copy(),
		claims:      l.claims.Copy(),
		accounts:    l.accounts.Copy(),
		orphans:     l.orphans.Copy(),
		maintenance: l.maintenance,
		nodes:       l.nodes,
		inventory:   l.inventory,
		nextSerial:  l.nextSerial,
		insideGroup: l.insideGroup.clone(),
		byProperty:  l.byProperty.clone(),
		byUUID:      l.byUUID.clone(),
		bySlice:     l.bySlice.clone(),
		free:        FreeIndex{buckets: maps.Clone(l.free.buckets)},
		kinds:       l.kinds,
		mix:         l.mix,
		preemptible: l.preemptible,
		owner:       new(owner),
	}
}

// Nodes lists every instance with its holds, in name order. Callers must not
// modify the list, or use it after the ledger has changed.
func (l *Ledger) Nodes() Scope { return l.nodes }

// Position is the index of an instance in [Ledger.Nodes], or the index that it would get.
func (l *Ledger) Position(instance string) (int, bool) {
	return slices.BinarySearchFunc(l.nodes, instance, func(s *NodeState, name string) int {
		return strings.Compare(s.Node.Name, name)
	})
}

// State finds an instance with its holds. It returns nil if the ledger lacks the instance.
func (l *Ledger) State(instance string) *NodeState {
	if i, found := l.Position(instance); found {
		return l.nodes[i]
	}
	return nil
}

// InventoryVersion identifies the current types and instances, for caches that depend on nothing else.
func (l *Ledger) InventoryVersion() InventoryVersion { return l.inventory }

// FreeIndex is the index of the nodes by what is free on them.
func (l *Ledger) FreeIndex() FreeIndex { return l.free }

// Mix is the histogram of the holds that have cards. Callers must not modify it.
func (l *Ledger) Mix() *Mix { return &l.mix }

// ownNodes makes the list of nodes safe to change in place.
func (l *Ledger) ownNodes() {
	if l.nodesOwner != l.owner {
		// The spare slot lets an insertion follow without a second copy.
		l.nodes = append(make(Scope, 0, len(l.nodes)+1), l.nodes...)
		l.nodesOwner = l.owner
	}
}
