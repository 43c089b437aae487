package ledger

import (
	"maps"
	"math/bits"
	"slices"
	"sort"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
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

// whereIndex finds all the nodes that meet a condition, without a look at each. It is a cache for one version of
// the inventory, which clones share. Each of its pieces is built when it is first needed, so a fleet on which no
// one uses where pays nothing for it.
type whereIndex struct {
	mutex sync.Mutex
	// all has every node, and names has their names by their serial numbers.
	all   nodeSet
	names []string
	// columns are by the name of the attribute. The one with no name has the nodes' types.
	columns map[string]*column
}

// column lists the nodes that have a value of one attribute, in the order of their values.
type column struct {
	// values has each value once. The nodes that have values[i] are serials[starts[i]:starts[i+1]].
	values  []value
	starts  []int
	serials []int32
}

func newColumn(nodes Scope, attribute string) *column {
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
	return c
}

// comparedWith lists the nodes whose values equal an operand or, for an operator that orders, are on its side of it.
func (c *column) comparedWith(operator where.Operator, operand value) []int32 {
	firstThat := func(holds func(value) bool) int {
		return sort.Search(len(c.values), func(i int) bool { return holds(c.values[i]) })
	}
	from := firstThat(func(v value) bool { return compareValues(v, operand) >= 0 })
	to := firstThat(func(v value) bool { return compareValues(v, operand) > 0 })
	switch operator {
	case where.Less:
		to = from
	case where.Greater:
		from = to
	}
	switch operator {
	case where.Less, where.AtMost:
		from = firstThat(func(v value) bool { return v.valueType >= operand.valueType })
	case where.Greater, where.AtLeast:
		to = firstThat(func(v value) bool { return v.valueType > operand.valueType })
	}
	return c.serials[c.starts[from]:c.starts[to]]
}

// whereIndex is the index of the present inventory, with all but its columns built.
func (l *Ledger) whereIndex() *whereIndex {
	x := l.inventory.index
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if x.columns != nil {
		return x
	}
	x.columns = map[string]*column{}
	x.all = make(nodeSet, l.nextSerial/wordBits+1)
	x.names = make([]string, l.nextSerial)
	for _, s := range l.nodes {
		x.all.add(s.Node.serial)
		x.names[s.Node.serial] = s.Node.Name
	}
	return x
}

func (l *Ledger) column(attribute string) *column {
	x := l.whereIndex()
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if known := x.columns[attribute]; known != nil {
		return known
	}
	isDeclared := func(t demand.Type) bool {
		_, declared := t.Attributes[attribute]
		return declared
	}
	if attribute != "" && !slices.ContainsFunc(l.types.Values(), isDeclared) {
		return newColumn(nil, attribute) // This is not kept, so that misspelt names take no memory.
	}
	x.columns[attribute] = newColumn(l.nodes, attribute)
	return x.columns[attribute]
}

// candidateSet has every node that matches a filter. It has others only if the filter asks that an attribute
// be merely declared.
func (l *Ledger) candidateSet(f *Filter) nodeSet {
	set := slices.Clone(l.whereIndex().all)
	found := make(nodeSet, len(set))
	for i := range f.Conditions {
		c := &f.Conditions[i]
		if c.asksOnlyForDeclaration() {
			continue
		}
		clear(found)
		l.addNodesNamedBy(c, found)
		negates := c.test != nil && c.test.Operator.Negates()
		for word := range set {
			if negates {
				set[word] &^= found[word]
			} else {
				set[word] &= found[word]
			}
		}
	}
	return set
}

// addNodesNamedBy adds the nodes that meet a condition or, if its operator negates, those that do not.
func (l *Ledger) addNodesNamedBy(c *Condition, set nodeSet) {
	switch {
	case c.Instance != "":
		l.addInstances(set, c.Instance)
	case c.test == nil:
		for _, p := range c.anyOf {
			set.add(l.column(c.Attribute).comparedWith(where.Equal, p.Value().value)...)
		}
	case c.test.TestsName():
		l.addInstances(set, c.test.Values...)
	case len(c.test.Values) == 0:
		set.add(l.column(c.Attribute).serials...)
	default:
		column := l.column(c.Attribute)
		for _, operand := range c.test.operands {
			set.add(column.comparedWith(c.test.Operator, operand)...)
		}
	}
}

func (l *Ledger) addInstances(set nodeSet, names ...string) {
	for _, name := range names {
		if s := l.State(name); s != nil {
			set.add(s.Node.serial)
		}
	}
}

// candidatesByWhere is [Ledger.Candidates] for a filter that has a where.
func (l *Ledger) candidatesByWhere(f *Filter, limit int) ([]string, bool) {
	set := l.candidateSet(f)
	if set.count() > limit {
		return nil, false
	}
	allNames := l.whereIndex().names
	var names []string
	for i, word := range set {
		for ; word != 0; word &= word - 1 {
			names = append(names, allNames[i*wordBits+bits.TrailingZeros64(word)])
		}
	}
	return names, true
}

// maxSelectorsMerged bounds the work of FreeIndexFor. A claim with more selectors than this gains little from it,
// since they match much of the fleet between them.
const maxSelectorsMerged = 16

// FreeIndexFor is the free index for some parts. If each part has a where, its samples pass over the nodes that
// no part may use, and so find the others even if they are rare.
func (l *Ledger) FreeIndexFor(parts []demand.Part) FreeIndex {
	var selectors []demand.Selector
	for run := range Runs(parts, func(a, b demand.Part) bool { return a.Selector.Equal(b.Selector) }) {
		if len(run[0].Selector.Where) == 0 || len(selectors) == maxSelectorsMerged {
			return l.free
		}
		selectors = append(selectors, run[0].Selector)
	}
	index := l.free
	index.only = make(nodeSet, len(l.whereIndex().all))
	for _, selector := range selectors {
		for i, word := range l.candidateSet(NewFilter(selector)) {
			index.only[i] |= word
		}
	}
	return index
}
