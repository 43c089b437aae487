package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// property is a fact about a node that a selector can ask for: an attribute with a
// value, an attribute that is merely declared, or a type.
type property struct {
	attribute string
	value     value
}

func ofType(name string) property { return property{value: value{text: name}} }

func declares(attribute string) property { return property{attribute: attribute} }

// key spells the property for a [nameIndex]. No name contains a NUL.
func (p property) key() string {
	return p.attribute + "\x00" + string(p.value.valueType) + "\x00" + p.value.text
}

// Filter is a selector that is compiled for matching.
type Filter struct {
	// Conditions must all hold. They test the instance's name, then its type, then its attributes in name order,
	// and then the selector's where.
	Conditions []Condition
	// Key is equal for equal selectors, and only for those.
	Key string
}

// Condition is one test of a [Filter]. Unless it comes from the selector's where, it tests the name
// if Instance is set, an attribute if Attribute is set, and otherwise the type.
type Condition struct {
	Instance  string
	Attribute string
	// anyOf has the properties that satisfy the condition. A value has one for each
	// value type that it suits, since resource types may declare an attribute differently.
	anyOf []unique.Handle[property]
	test  *whereTest
}

// Where is the condition as the selector's where has it, or nil if it comes from another field.
func (c *Condition) Where() *where.Condition {
	if c.test == nil {
		return nil
	}
	return &c.test.Condition
}

// NewFilter compiles a selector, but for its preferences.
func NewFilter(s demand.Selector) *Filter {
	f := &Filter{Key: strconv.Quote(s.Type)}
	if s.Instance != "" {
		f.Conditions = append(f.Conditions, Condition{Instance: s.Instance})
		f.Key += "@" + strconv.Quote(s.Instance)
	}
	if s.Type != "" {
		f.Conditions = append(f.Conditions, Condition{anyOf: []unique.Handle[property]{unique.Make(ofType(s.Type))}})
	}
	for _, attribute := range slices.Sorted(maps.Keys(s.Attributes)) {
		wanted := s.Attributes[attribute]
		f.Conditions = append(f.Conditions, attributeCondition(attribute, wanted))
		f.Key += strconv.Quote(attribute) + strconv.Quote(wanted)
	}
	for _, c := range s.Where {
		f.Conditions = append(f.Conditions, Condition{Attribute: c.Attribute, test: newWhereTest(c)})
		f.Key += "?" + strconv.Quote(c.String())
	}
	return f
}

func attributeCondition(attribute, wanted string) Condition {
	c := Condition{Attribute: attribute}
	if wanted == "" {
		c.anyOf = append(c.anyOf, unique.Make(declares(attribute)))
		return c
	}
	for _, t := range demand.ValueTypes() {
		if v := newValue(t, wanted); v.text != "" {
			c.anyOf = append(c.anyOf, unique.Make(property{attribute, v}))
		}
	}
	return c
}

// Matches reports whether a node meets every condition.
func (f *Filter) Matches(n *Node) bool {
	for i := range f.Conditions {
		if !f.Conditions[i].Matches(n) {
			return false
		}
	}
	return true
}

// Matches reports whether a node meets the condition.
func (c *Condition) Matches(n *Node) bool {
	if c.test != nil {
		return c.test.matches(n)
	}
	if c.Instance != "" {
		return n.Name == c.Instance
	}
	for _, p := range c.anyOf {
		if slices.Contains(n.properties, p) {
			return true
		}
	}
	return false
}

func (f *Filter) hasWhere() bool {
	return len(f.Conditions) > 0 && f.Conditions[len(f.Conditions)-1].test != nil
}

func (c *Condition) asksOnlyForDeclaration() bool {
	return len(c.anyOf) > 0 && c.anyOf[0].Value() == declares(c.Attribute)
}

// Candidates uses the indexes to list instances that include all those that match a
// filter. It reports false if the indexes cannot narrow them down to the limit.
func (l *Ledger) Candidates(f *Filter, limit int) ([]string, bool) {
	var narrowest *Condition
	for i := range f.Conditions {
		c := &f.Conditions[i]
		if c.Instance != "" {
			return []string{c.Instance}, limit > 0 && l.State(c.Instance) != nil
		}
		if f.hasWhere() {
			return l.candidatesByWhere(f, limit)
		}
		if c.asksOnlyForDeclaration() {
			continue // Only values are indexed.
		}
		count := 0
		for _, p := range c.anyOf {
			count += l.byProperty.countUpTo(p.Value().key(), limit+1)
		}
		if count <= limit {
			narrowest = c
			limit = count
		}
	}
	if narrowest == nil {
		return nil, false
	}
	var names []string
	for _, p := range narrowest.anyOf {
		names = append(names, l.byProperty.names(p.Value().key())...)
	}
	return names, true
}

// Matching lists the nodes that match a selector.
func (l *Ledger) Matching(s demand.Selector) Scope {
	filter := NewFilter(s)
	return slices.DeleteFunc(slices.Clone(l.nodes), func(state *NodeState) bool { return !filter.Matches(state.Node) })
}

// Select lists the names of the instances that match a selector, in order.
func (l *Ledger) Select(s demand.Selector) []string {
	names := []string{}
	for _, state := range l.Matching(s) {
		names = append(names, state.Node.Name)
	}
	return names
}

const createOrRename = " Create it, or name another."

// CheckSelector reports what keeps a selector from matching as it is meant to: an instance or a type that is missing,
// an attribute that is not declared, a value that it cannot have, or an ordering of values that have no order.
// It leaves out the preferences, which [Ledger.CheckConditions] has.
func (l *Ledger) CheckSelector(s demand.Selector) api.Problems {
	if s.Instance != "" && l.State(s.Instance) == nil {
		return api.Problems{l.unknownInstance(s.Instance)}
	}
	types := l.typesFor(s)
	if s.Type != "" && types == nil {
		problem := l.unknownType(s.Type)
		problem.Detail += createOrRename
		return api.Problems{problem}
	}
	var problems api.Problems
	for _, attribute := range slices.Sorted(maps.Keys(s.Attributes)) {
		problems = append(problems, l.attributeProblems(types, attribute, s.Attributes[attribute])...)
	}
	return append(problems, l.whereProblems(types, s.Where)...)
}

func (l *Ledger) unknownInstance(name string) api.Problem {
	suggestion := spell.DidYouMean(name, l.Select(demand.Selector{}))
	return api.Problem{
		Field:   api.Root.Field("instance"),
		Summary: "Unknown instance",
		Detail:  "No instance is named " + spell.Quote(name) + "." + suggestion + createOrRename,
	}
}

// checkValue reports how a text breaks the rule that a type has for an attribute.
func checkValue(typeName, attribute string, rule demand.Attribute, text string) api.Problems {
	alone := demand.Type{Name: typeName, Attributes: map[string]demand.Attribute{attribute: rule}}
	return alone.Check(map[string]string{attribute: text})
}

// attributeProblems reports nothing if any of the types allows the value.
func (l *Ledger) attributeProblems(types []string, attribute, text string) api.Problems {
	var problems api.Problems
	var declared []string
	for _, name := range types {
		rules := l.Type(name).Attributes
		declared = append(declared, slices.Sorted(maps.Keys(rules))...)
		rule, ok := rules[attribute]
		if !ok {
			continue
		}
		problems = checkValue(name, attribute, rule, text)
		if text == "" || len(problems) == 0 {
			return nil
		}
	}
	if problems != nil {
		problems[0].Hints = HintToUseWhere(attribute, text)
		return problems
	}
	subject := "No resource type has the attribute"
	if len(types) == 1 {
		subject = "The type " + spell.Quote(types[0]) + " has no attribute"
	}
	return api.Problems{{
		Field:   api.Root.Field("attributes").Field(attribute),
		Summary: "Unknown attribute",
		Detail: fmt.Sprintf("%s %s.%s Declare it in the type, or remove it here.",
			subject, spell.Quote(attribute), spell.DidYouMean(attribute, declared)),
	}}
}
