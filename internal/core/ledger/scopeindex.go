package ledger

import (
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// ScopeIndex finds the states of one scope that each of many filters could match. It is an inverted index of just
// the names and properties that those filters ask for, so one pass over the scope makes it.
type ScopeIndex struct {
	// byName and byProperty have positions in the scope, ascending.
	byName     map[string][]int
	byProperty map[unique.Handle[property]][]int
}

// Index makes the index of the scope for some filters.
func (sc Scope) Index(filters []*Filter) ScopeIndex {
	x := ScopeIndex{map[string][]int{}, map[unique.Handle[property]][]int{}}
	for _, f := range filters {
		for i := range f.Conditions {
			names, properties := f.Conditions[i].wanted()
			for _, name := range names {
				x.byName[name] = nil
			}
			for _, p := range properties {
				x.byProperty[p] = nil
			}
		}
	}
	for position, s := range sc {
		if positions, isWanted := x.byName[s.Node.Name]; isWanted {
			x.byName[s.Node.Name] = append(positions, position)
		}
		for _, p := range s.Node.properties {
			if positions, isWanted := x.byProperty[p]; isWanted {
				x.byProperty[p] = append(positions, position)
			}
		}
	}
	return x
}

// Candidates lists, in ascending order, the positions of the states that meet the narrowest condition of one of the
// index's filters. It reports false if no condition narrows them down to the limit.
func (x ScopeIndex) Candidates(f *Filter, limit int) ([]int, bool) {
	var narrowest [][]int
	for i := range f.Conditions {
		lists := x.listsFor(&f.Conditions[i])
		count := 0
		for _, positions := range lists {
			count += len(positions)
		}
		if lists != nil && count <= limit {
			narrowest, limit = lists, count
		}
	}
	positions := slices.Concat(narrowest...)
	slices.Sort(positions)
	return slices.Compact(positions), narrowest != nil
}

// listsFor has the positions for each name or property that a condition wants.
func (x ScopeIndex) listsFor(c *Condition) [][]int {
	var lists [][]int
	names, properties := c.wanted()
	for _, name := range names {
		lists = append(lists, x.byName[name])
	}
	for _, p := range properties {
		lists = append(lists, x.byProperty[p])
	}
	return lists
}

// wanted lists the names, or the properties, of which a node must have one to meet the condition.
// Both are empty unless the condition tests for equality.
func (c *Condition) wanted() (names []string, properties []unique.Handle[property]) {
	switch {
	case c.Instance != "":
		return []string{c.Instance}, nil
	case c.test == nil:
		return nil, c.anyOf
	case c.test.Operator != where.Equal && c.test.Operator != where.In:
		return nil, nil
	case c.test.TestsName():
		return c.test.Values, nil
	}
	for _, operand := range c.test.operands {
		properties = append(properties, unique.Make(property{c.Attribute, operand}))
	}
	return nil, properties
}
