package ledger

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// whereTest is a condition of a selector's where, compiled for matching.
type whereTest struct {
	where.Condition
	// operands has the condition's values once for each type that they suit, since resource types may declare an
	// attribute differently.
	operands []value
}

func newWhereTest(c where.Condition) *whereTest {
	test := &whereTest{Condition: c}
	if c.TestsName() {
		return test
	}
	for _, t := range demand.ValueTypes() {
		for _, text := range c.Values {
			if operand := newValue(t, text); operand.text != "" {
				test.operands = append(test.operands, operand)
			}
		}
	}
	return test
}

func (t *whereTest) matches(n *Node) bool {
	if t.TestsName() {
		return slices.Contains(t.Values, n.Name) != t.Operator.Negates()
	}
	return t.accepts(n.values[t.Attribute])
}

// accepts reports whether a value of the attribute meets the condition.
func (t *whereTest) accepts(v value) bool {
	switch {
	case v.text == "":
		return t.Operator.Negates()
	case len(t.Values) == 0:
		return t.Operator == where.Has
	case !t.Operator.Orders():
		return slices.Contains(t.operands, v) != t.Operator.Negates()
	}
	for _, bound := range t.operands {
		if bound.valueType == v.valueType && v.sortKey != "" {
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
