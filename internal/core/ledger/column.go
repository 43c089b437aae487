package ledger

import (
	"maps"
	"math/bits"
	"slices"
	"sort"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// nodeSet is a bitmap of nodes by their serial numbers.
type nodeSet []uint64

const wordBits = 64

func (s nodeSet) has(serial int32) bool { return s[serial/wordBits]&(1<<(serial%wordBits)) != 0 }

func (s nodeSet) add(serials ...int32) {
	for _, serial := range serials {
		s[serial/wordBits] |= 1 << (serial % wordBits)
	}
}

func (s nodeSet) count() int {
	count := 0
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

// column lists the nodes that have a value of one attribute, in the order of their values. So the nodes that meet
// a comparison are one range of the list.
type column struct {
	// values has each value once. The nodes that have values[i] are serials[starts[i]:starts[i+1]].
	values  []value
	starts  []int
	serials []int32
	// prefixes[i] has the nodes in serials[:i*stride], where the stride is the number of words in a set. A long
	// range is the difference of two prefixes and two short ends, which each take about as long to add.
	prefixes []nodeSet
}

// newColumn makes the column of the nodes' types if the attribute has no name.
func newColumn(nodes Scope, attribute string, wordsPerSet int) *column {
	byValue := map[value][]int32{}
	for _, s := range nodes {
		v := s.Node.values[attribute]
		if attribute == "" {
			v = ofType(s.Node.Instance.Type).value
		}
		if v.text != "" {
			byValue[v] = append(byValue[v], s.Node.serial)
		}
	}
	c := &column{values: slices.SortedFunc(maps.Keys(byValue), compareValues), starts: []int{0}}
	for _, v := range c.values {
		c.serials = append(c.serials, byValue[v]...)
		c.starts = append(c.starts, len(c.serials))
	}

	prefix := make(nodeSet, wordsPerSet)
	c.prefixes = []nodeSet{prefix}
	for serials := range slices.Chunk(c.serials, wordsPerSet) {
		prefix = slices.Clone(prefix)
		prefix.add(serials...)
		c.prefixes = append(c.prefixes, prefix)
	}
	return c
}

// addCompared adds the nodes whose values equal an operand or, for an operator that orders, are on its side of it.
func (c *column) addCompared(set nodeSet, operator where.Operator, operand value) {
	firstThat := func(holds func(value) bool) int {
		return c.starts[sort.Search(len(c.values), func(i int) bool { return holds(c.values[i]) })]
	}
	typeStart := firstThat(func(v value) bool { return v.valueType >= operand.valueType })
	equalStart := firstThat(func(v value) bool { return compareValues(v, operand) >= 0 })
	equalEnd := firstThat(func(v value) bool { return compareValues(v, operand) > 0 })
	typeEnd := firstThat(func(v value) bool { return v.valueType > operand.valueType })
	switch operator {
	case where.Less:
		c.addRange(set, typeStart, equalStart)
	case where.AtMost:
		c.addRange(set, typeStart, equalEnd)
	case where.Greater:
		c.addRange(set, equalEnd, typeEnd)
	case where.AtLeast:
		c.addRange(set, equalStart, typeEnd)
	default:
		c.addRange(set, equalStart, equalEnd)
	}
}

// addRange adds the nodes in serials[from:to].
func (c *column) addRange(set nodeSet, from, to int) {
	stride := len(set)
	first, last := (from+stride-1)/stride, to/stride
	if first >= last {
		set.add(c.serials[from:to]...)
		return
	}
	set.add(c.serials[from : first*stride]...)
	for word := range set {
		set[word] |= c.prefixes[last][word] &^ c.prefixes[first][word]
	}
	set.add(c.serials[last*stride : to]...)
}
