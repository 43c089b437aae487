package ledger

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// PutType adds or changes a type. Its instances follow the new rules at once.
func (l *Ledger) PutType(t demand.Type) {
	l.types.Set(t.Name, t)
	l.rebuildInstancesOf(t.Name)
}

// RemoveType forgets a type.
func (l *Ledger) RemoveType(name string) {
	l.types.Delete(name)
	l.rebuildInstancesOf(name)
}

// Type finds a type by name. It returns the zero type if there is none.
func (l *Ledger) Type(name string) demand.Type {
	t, _ := l.types.Get(name)
	return t
}

// TypeNames lists the names of the types, in order.
func (l *Ledger) TypeNames() []string { return l.types.Keys() }

// InstancesOf lists the names of the instances of a type.
func (l *Ledger) InstancesOf(typeName string) []string {
	return l.byProperty.names(ofType(typeName).key())
}

func (l *Ledger) rebuildInstancesOf(typeName string) {
	l.inventory = InventoryVersion{new(whereIndex)}
	for _, name := range l.InstancesOf(typeName) {
		l.PutInstance(l.State(name).Node.Instance)
	}
}

// Instance finds an instance by name, as it was given to PutInstance.
func (l *Ledger) Instance(name string) (demand.Instance, bool) {
	s := l.State(name)
	if s == nil {
		return demand.Instance{}, false
	}
	return s.Node.Instance, true
}

// PutInstance adds or changes an instance, and keeps every hold on it. It checks
// nothing (see [Ledger.CheckInstance]), and accepts an instance that was only
// partly parsed, or whose type is missing.
func (l *Ledger) PutInstance(instance demand.Instance) {
	l.inventory = InventoryVersion{new(whereIndex)}
	l.ownNodes()
	node := newNode(instance, l.Type(instance.Type), l.serialFor(instance.Name))
	state := l.stateOf(node)
	if i, found := l.Position(instance.Name); found {
		l.unindex(l.nodes[i])
		l.nodes[i] = state
	} else {
		l.orphans.Delete(instance.Name)
		l.nodes = slices.Insert(l.nodes, i, state)
	}
	l.index(state)
}

// serialFor is the serial number of an instance, or the next one if the instance is new.
func (l *Ledger) serialFor(name string) int32 {
	if s := l.State(name); s != nil {
		return s.Node.serial
	}
	l.nextSerial++
	return l.nextSerial - 1
}

// SetCondition changes what has been reported of an instance, if the ledger has it.
// The inventory keeps its version, so the cost does not depend on the size of the fleet or the queue.
func (l *Ledger) SetCondition(name string, condition api.Condition) {
	i, found := l.Position(name)
	if !found {
		return
	}
	l.replaceState(i, l.stateOf(l.nodes[i].Node.withCondition(condition)))
}

// stateOf is a new node with the holds and the closures that belong on it.
func (l *Ledger) stateOf(n *Node) *NodeState {
	return n.Vacant.WithClaims(slices.Concat(withGaps(n, l.entriesOn(n.Name)), l.closuresOf(n))...)
}

// RemoveInstance forgets an instance. Holds on it count again if it returns.
func (l *Ledger) RemoveInstance(name string) {
	i, found := l.Position(name)
	if !found {
		return
	}
	l.inventory = InventoryVersion{new(whereIndex)}
	l.ownNodes()
	state := l.nodes[i]
	l.unindex(state)
	l.nodes = slices.Delete(l.nodes, i, i+1)
	if holds := state.Holds(); len(holds) > 0 {
		l.orphans.Set(name, holds)
	}
}

// entriesOn lists the holds on an instance, whether or not the ledger has the instance.
func (l *Ledger) entriesOn(instance string) []Entry {
	if s := l.State(instance); s != nil {
		return s.Holds()
	}
	entries, _ := l.orphans.Get(instance)
	return entries
}

// index enters a node and its holds in every index and running total.
func (l *Ledger) index(s *NodeState) {
	l.free.add(s, l.owner)
	l.kinds = l.kinds.with(s.Node, +1)
	l.count(s.Node, s.Holds(), +1)
	l.editNameIndexes(s.Node, nameIndex.add)
}

// unindex undoes index.
func (l *Ledger) unindex(s *NodeState) {
	l.free.remove(s, l.owner)
	l.kinds = l.kinds.with(s.Node, -1)
	l.count(s.Node, s.Holds(), -1)
	l.editNameIndexes(s.Node, nameIndex.remove)
}

// editNameIndexes applies an edit under each key by which a node can be found.
func (l *Ledger) editNameIndexes(n *Node, edit func(x nameIndex, key, name string)) {
	edit(l.byProperty, ofType(n.Instance.Type).key(), n.Name)
	for attribute, v := range n.values {
		if v.text != "" {
			edit(l.byProperty, property{attribute, v}.key(), n.Name)
		}
	}
	for _, card := range n.Cards {
		if card.UUID != "" {
			edit(l.byUUID, strings.ToLower(card.UUID), n.Name)
		}
		if card.Slice != "" {
			edit(l.bySlice, card.Slice, n.Name)
		}
	}
}
