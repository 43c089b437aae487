package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// whereTest is a condition of a selector's where, compiled for matching.
type whereTest struct {
	where.Condition
	// operands has the condition's values, in order. A value of an attribute is there once for each type that it
	// suits, since resource types may declare an attribute differently.
	operands []value
}

func newWhereTest(c where.Condition) *whereTest {
	types := demand.ValueTypes()
	if c.TestsName() {
		types = []demand.ValueType{demand.String}
	}
	test := &whereTest{Condition: c}
	for _, t := range types {
		if c.Operator.Orders() && !t.IsOrdered() {
			continue
		}
		for _, text := range c.Values {
			if operand := newValue(t, text); operand.text != "" {
				test.operands = append(test.operands, operand)
			}
		}
	}
	slices.SortFunc(test.operands, compareValues)
	return test
}

// compareValues sorts values by their type, and those of a type that has an order by that.
func compareValues(a, b value) int {
	if a.valueType != b.valueType {
		return cmp.Compare(a.valueType, b.valueType)
	}
	if a.sortKey != "" {
		return strings.Compare(a.sortKey, b.sortKey)
	}
	return strings.Compare(a.text, b.text)
}

func (t *whereTest) matches(n *Node) bool {
	if t.TestsName() {
		return t.accepts(value{valueType: demand.String, text: n.Name})
	}
	return t.accepts(n.values[t.Attribute])
}

// accepts reports whether a value, which may be one that is not set, meets the condition.
func (t *whereTest) accepts(v value) bool {
	switch {
	case v.text == "":
		return t.Operator.Negates()
	case len(t.Values) == 0:
		return t.Operator == where.Has
	case !t.Operator.Orders():
		_, isListed := slices.BinarySearchFunc(t.operands, v, compareValues)
		return isListed != t.Operator.Negates()
	}
	for _, bound := range t.operands {
		if bound.valueType == v.valueType {
			return isInOrder(v.sortKey, t.Operator, bound.sortKey)
		}
	}
	return false
}

func isInOrder(left string, operator where.Operator, right string) bool {
	switch operator {
	case where.Less:
		return left < right
	case where.AtMost:
		return left <= right
	case where.Greater:
		return left > right
	default:
		return left >= right
	}
}

// WrittenValue is an attribute as the instance or its type's default gives it, for showing. It is empty if the
// attribute is not set.
func (n *Node) WrittenValue(attribute string) string {
	if n.Value(attribute) == "" {
		return ""
	}
	if text, given := n.Instance.Attributes[attribute]; given {
		return text
	}
	return *n.rules[attribute].Default
}
