package demand

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

const invalidCondition = "Invalid condition"

// conditions reads the where or the prefer of a selector. It leaves out those that are unknown or invalid.
func (c *checker) conditions(at api.Path, what string, texts []string, most int) []where.Condition {
	if !c.fewEnough(at, what, len(texts), most) {
		return nil
	}
	var conditions []where.Condition
	for i, text := range texts {
		if condition, ok := c.whereCondition(at.Index(i), text); ok {
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

// whereCondition reads one condition, and checks all that needs no inventory.
func (c *checker) whereCondition(at api.Path, text string) (where.Condition, bool) {
	if !c.known(at) || !c.value(at, text) {
		return where.Condition{}, false
	}
	condition, err := where.Parse(text)
	if err != nil {
		c.fail(at, invalidCondition, err.Error())
		return condition, false
	}
	if !c.fewEnough(at, "values", len(condition.Values), api.MaxConditionValues) {
		return condition, false
	}
	if condition.TestsName() {
		for _, name := range condition.Values {
			if !c.name(at, "instance name", name) {
				return condition, false
			}
		}
		return condition, true
	}
	if condition.Operator.Orders() && !hasOrder(condition.Values[0]) {
		c.failf(at, invalidCondition,
			"The condition %s needs a number or a version after %s, and %s is neither. "+
				"Write one such as 8, 2.5 or 550.54.15, with no unit. To test text, use ==, !=, in or notin.",
			spell.Quote(text), condition.Operator, spell.Quote(condition.Values[0]))
		return condition, false
	}
	return condition, c.name(at, "attribute name", condition.Attribute)
}

// hasOrder reports whether a text is a value of some type that has an order.
func hasOrder(text string) bool {
	for _, t := range ValueTypes() {
		if _, valid := t.Canonical(text); valid && t.IsOrdered() {
			return true
		}
	}
	return false
}
