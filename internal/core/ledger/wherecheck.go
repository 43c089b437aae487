package ledger

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// CheckConditions reports the likely mistakes in the where and the prefer of a selector: an attribute that is not
// declared, a value that it cannot have, an ordering of values that have no order, and an instance that is missing.
// Some of these rule out nothing, as "rakc != r2" does, so a claim that has them may well be granted.
func (l *Ledger) CheckConditions(s demand.Selector) api.Problems {
	types := l.typesFor(s)
	if s.Type != "" && types == nil {
		return nil // The missing type is the one mistake that can be told.
	}
	check := func(at api.Path, conditions []where.Condition) api.Problems {
		var problems api.Problems
		for i, c := range conditions {
			if c.TestsName() {
				problems = append(problems, locate(at.Index(i), c, l.unknownInstances(c.Values))...)
			} else {
				problems = append(problems, locate(at.Index(i), c, l.conditionProblems(types, c))...)
			}
		}
		return problems
	}
	return slices.Concat(check(api.Root.Field("where"), s.Where), check(api.Root.Field("prefer"), s.Prefer))
}

// whereProblems is the share of [Ledger.CheckSelector] for a where. Instances come and go, so it minds that they
// are missing only if the condition then matches nothing.
func (l *Ledger) whereProblems(types []string, conditions []where.Condition) api.Problems {
	exists := func(name string) bool { return l.State(name) != nil }
	var problems api.Problems
	for i, c := range conditions {
		at := api.Root.Field("where").Index(i)
		if !c.TestsName() {
			problems = append(problems, locate(at, c, l.conditionProblems(types, c))...)
		} else if !c.Operator.Negates() && !slices.ContainsFunc(c.Values, exists) {
			problems = append(problems, locate(at, c, l.unknownInstances(c.Values))...)
		}
	}
	return problems
}

// typesFor lists the types of the instances that a selector could match.
func (l *Ledger) typesFor(s demand.Selector) []string {
	types := l.TypeNames()
	switch {
	case s.Type == "":
		return types
	case slices.Contains(types, s.Type):
		return []string{s.Type}
	default:
		return nil
	}
}

// locate puts problems on a condition, and has each quote it.
func locate(at api.Path, c where.Condition, problems api.Problems) api.Problems {
	for i := range problems {
		problems[i].Field = at
		problems[i].Detail = "Check the condition " + spell.Quote(c.String()) + ". " + problems[i].Detail
		problems[i].Hints = nil
	}
	return problems
}

// unknownInstances reports the first of some instances that is missing.
func (l *Ledger) unknownInstances(names []string) api.Problems {
	for _, name := range names {
		if l.State(name) == nil {
			return api.Problems{l.unknownInstance(name)}
		}
	}
	return nil
}

// conditionProblems reports the first thing wrong with a condition on an attribute. It reports nothing that
// one of the types allows.
func (l *Ledger) conditionProblems(types []string, c where.Condition) api.Problems {
	if undeclared := l.attributeProblems(types, c.Attribute, ""); undeclared != nil {
		return undeclared
	}
	if c.Operator.Orders() {
		return l.orderProblems(types, c)
	}
	for _, text := range c.Values {
		if problems := l.attributeProblems(types, c.Attribute, text); problems != nil {
			return problems
		}
	}
	return nil
}

// orderProblems reports nothing if one of the types can compare the attribute with the condition's value.
// That value is only a bound, and so need not be among the allowed values.
func (l *Ledger) orderProblems(types []string, c where.Condition) api.Problems {
	var wrongValue, unordered api.Problems
	for _, name := range types {
		rule, declared := l.Type(name).Attributes[c.Attribute]
		switch {
		case !declared:
		case rule.Type.IsOrdered():
			wrongValue = checkValue(name, c.Attribute, demand.Attribute{Type: rule.Type}, c.Values[0])
			if len(wrongValue) == 0 {
				return nil
			}
		case unordered == nil:
			unordered = api.Problems{{
				Summary: "Attribute has no order",
				Detail: fmt.Sprintf("The operator %s needs a number or a version, and the resource type %s declares "+
					"%s as a %s. Set that attribute's type to \"number\" or \"version\" there, "+
					"or use ==, !=, in or notin.",
					c.Operator, spell.Quote(name), spell.Quote(c.Attribute), rule.Type),
			}}
		}
	}
	if wrongValue != nil {
		return wrongValue
	}
	return unordered
}

// HintToUseWhere is the advice for a value in a selector's attributes that looks like a condition, or else nil.
func HintToUseWhere(attribute, text string) []api.Hint {
	condition, looksLikeOne := where.Guess(attribute, text)
	// The hint is shown as a command to paste, where a control character would do harm.
	if !looksLikeOne || strings.ContainsFunc(text, unicode.IsControl) {
		return nil
	}
	return []api.Hint{{ID: api.HintUseWhere, Value: condition.String()}}
}
