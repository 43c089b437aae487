package explain

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// conditionStep tests the condition at a position in the filter of a shape.
func (a analysis) conditionStep(sh *solve.Shape, position int) filterStep {
	c := &sh.Filter.Conditions[position]
	selector := sh.Part.Selector
	step := filterStep{
		rejects: func(s *ledger.NodeState) bool { return !c.Matches(s.Node) },
		label:   conditionLabel(*c, selector),
		title:   titleNoMatch,
	}
	if condition := c.Where(); condition != nil {
		earlier := &ledger.Filter{Conditions: sh.Filter.Conditions[:position]}
		step.cause = func() string { return a.whereCause(selector.Type, *condition, earlier) }
		return step
	}
	selector.Where = nil // Its mistakes are not why this step rejects a node.
	step.cause = func() string { return a.selectorCause(selector, c.Attribute) }
	hints := ledger.HintToUseWhere(c.Attribute, selector.Attributes[c.Attribute])
	hasValue := func(s *ledger.NodeState) bool { return c.Matches(s.Node) }
	if hints != nil && !slices.ContainsFunc(a.explainer.Ledger.Nodes(), hasValue) {
		step.hints = hints
	}
	return step
}

// whereCause says why a condition rules out every node that meets the conditions before it.
func (a analysis) whereCause(typeName string, c where.Condition, earlier *ledger.Filter) string {
	alone := demand.Selector{Type: typeName, Where: []where.Condition{c}}
	if problems := a.explainer.Ledger.CheckSelector(alone); len(problems) > 0 {
		return problems[0].Detail
	}
	if c.TestsName() {
		return ""
	}
	found := map[string]bool{}
	for _, s := range a.problem.Nodes {
		if value := s.Node.WrittenValue(c.Attribute); value != "" && earlier.Matches(s.Node) {
			found[value] = true
		}
		if len(found) == maxCompared {
			break
		}
	}

	those := "Those that fail " + spell.Quote(c.String())
	if len(found) == 0 {
		return those + " have no value of " + spell.Quote(c.Attribute) + "."
	}
	values := slices.SortedFunc(maps.Keys(found), spell.CompareNames)
	if c.Operator == where.Greater || c.Operator == where.AtLeast {
		slices.Reverse(values) // The greatest come closest.
	}
	cause := those + " have " + spell.AndMore(spell.QuoteAll(values), maxListed) + "."
	if c.Operator == where.Equal {
		cause += spell.DidYouMean(c.Values[0], values)
	}
	return cause
}
