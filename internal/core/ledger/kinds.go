package ledger

import (
	"maps"
	"slices"
	"unique"
)

// kindCounts has the number of banks of each kind. It is replaced and never changed, so that clones can share it.
type kindCounts map[unique.Handle[CardKind]]int

// with is the counts with the banks of a node added, if the sign is +1, or removed, if it is -1.
func (counts kindCounts) with(n *Node, sign int) kindCounts {
	if len(n.Banks) == 0 {
		return counts
	}
	next := make(kindCounts, len(counts)+1)
	maps.Copy(next, counts)
	for _, bank := range n.Banks {
		next[bank.Kind] += sign
		if next[bank.Kind] == 0 {
			delete(next, bank.Kind)
		}
	}
	return next
}

// CardKinds lists the kinds of card that the instances have, in no order.
func (l *Ledger) CardKinds() []unique.Handle[CardKind] { return slices.Collect(maps.Keys(l.kinds)) }
