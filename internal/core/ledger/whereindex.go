package ledger

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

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
	if attribute != "" && len(l.typesThatDeclare(attribute)) == 0 {
		return newColumn(nil, attribute, len(x.all)) // This is not kept, so that misspelt names take no memory.
	}
	x.columns[attribute] = newColumn(l.nodes, attribute, len(x.all))
	return x.columns[attribute]
}

// matchingSet has the nodes that match a filter.
func (l *Ledger) matchingSet(f *Filter) nodeSet {
	set := slices.Clone(l.whereIndex().all)
	for i := range f.Conditions {
		l.narrow(set, &f.Conditions[i])
	}
	return set
}

// CountRuledOut counts, for each condition of a filter, the instances that it is the first to rule out.
func (l *Ledger) CountRuledOut(f *Filter) []int {
	set := slices.Clone(l.whereIndex().all)
	counts := make([]int, len(f.Conditions))
	for i := range f.Conditions {
		before := set.count()
		l.narrow(set, &f.Conditions[i])
		counts[i] = before - set.count()
	}
	return counts
}

// narrow removes from a set the nodes that do not meet a condition.
func (l *Ledger) narrow(set nodeSet, c *Condition) {
	found := make(nodeSet, len(set))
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

// addNodesNamedBy adds the nodes that meet a condition or, if its operator negates, those that do not.
func (l *Ledger) addNodesNamedBy(c *Condition, set nodeSet) {
	switch {
	case c.Instance != "":
		l.addInstances(set, c.Instance)
	case c.asksOnlyForDeclaration():
		for _, typeName := range l.typesThatDeclare(c.Attribute) {
			l.column("").addCompared(set, where.Equal, ofType(typeName).value)
		}
	case c.test == nil:
		for _, p := range c.anyOf {
			l.column(c.Attribute).addCompared(set, where.Equal, p.Value().value)
		}
	case c.test.TestsName():
		l.addInstances(set, c.test.Values...)
	case len(c.test.Values) == 0:
		withValue := l.column(c.Attribute)
		withValue.addRange(set, 0, len(withValue.serials))
	default:
		withValue := l.column(c.Attribute)
		for _, operand := range c.test.operands {
			withValue.addCompared(set, c.test.Operator, operand)
		}
	}
}

func (l *Ledger) typesThatDeclare(attribute string) []string {
	return slices.DeleteFunc(l.TypeNames(), func(name string) bool {
		_, declared := l.Type(name).Attributes[attribute]
		return !declared
	})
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
	set := l.matchingSet(f)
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
		for i, word := range l.matchingSet(NewFilter(selector)) {
			index.only[i] |= word
		}
	}
	return index
}
