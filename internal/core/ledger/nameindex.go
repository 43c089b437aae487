package ledger

import (
	"strings"

	"github.com/tidwall/btree"
)

// nameIndex maps keys to sorted sets of names. It is one copy-on-write tree of
// pairs, so adding a name to a large set does not copy the set.
type nameIndex struct {
	pairs *btree.BTreeG[keyedName]
}

type keyedName struct{ key, name string }

func newNameIndex() nameIndex {
	less := func(a, b keyedName) bool {
		if order := strings.Compare(a.key, b.key); order != 0 {
			return order < 0
		}
		return a.name < b.name
	}
	return nameIndex{btree.NewBTreeGOptions(less, btree.Options{Degree: treeDegree, NoLocks: true})}
}

func (x nameIndex) clone() nameIndex { return nameIndex{x.pairs.Copy()} }

func (x nameIndex) add(key, name string) { x.pairs.Set(keyedName{key, name}) }

func (x nameIndex) remove(key, name string) { x.pairs.Delete(keyedName{key, name}) }

// names lists the names under a key, in order.
func (x nameIndex) names(key string) []string {
	var names []string
	x.pairs.Ascend(keyedName{key: key}, func(pair keyedName) bool {
		if pair.key != key {
			return false
		}
		names = append(names, pair.name)
		return true
	})
	return names
}

// countUpTo counts the names under a key, and stops at the limit.
func (x nameIndex) countUpTo(key string, limit int) int {
	count := 0
	x.pairs.Ascend(keyedName{key: key}, func(pair keyedName) bool {
		if pair.key != key {
			return false
		}
		count++
		return count < limit
	})
	return count
}
