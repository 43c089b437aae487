package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// property is an attribute with a value or, with no attribute, a type.
type property struct {
	attribute string
	value
}

func ofType(name string) property { return property{value: value{text: name}} }

// filter is a selector made ready for matching.
type filter struct {
	demand.Selector
	conditions []condition // in name order
	key        string      // equal for equal selectors
}

// condition is what a selector asks of one attribute.
type condition struct {
	attribute string
	// values is the wanted text read as each type that it suits, since types may
	// declare the attribute differently. With none, any value will do.
	values []value
}

func newFilter(s demand.Selector) *filter {
	f := &filter{Selector: s, key: strconv.Quote(s.Type)}
	for _, attribute := range slices.Sorted(maps.Keys(s.Attributes)) {
		c := condition{attribute: attribute}
		for _, t := range []demand.ValueType{demand.String, demand.Number, demand.Bool} {
			if text, valid := t.Canonical(s.Attributes[attribute]); valid && text != "" {
				c.values = append(c.values, value{t, text})
			}
		}
		f.conditions = append(f.conditions, c)
		f.key += strconv.Quote(attribute) + strconv.Quote(s.Attributes[attribute])
	}
	return f
}

func (f *filter) matches(m *machine) bool {
	if f.Type != "" && f.Type != m.Type {
		return false
	}
	for _, c := range f.conditions {
		if !c.matches(m) {
			return false
		}
	}
	return true
}

func (c condition) matches(m *machine) bool {
	v, declared := m.values[c.attribute]
	return declared && (c.values == nil || slices.Contains(c.values, v))
}

// fewMatches lists instances among which are all that match, if the indexes can
// narrow them down to at most so many.
func (f *Fleet) fewMatches(wanted *filter, most int) (names []string, found bool) {
	if typed := f.byValue[ofType(wanted.Type)]; wanted.Type != "" && len(typed) <= most {
		names, found, most = typed, true, len(typed)
	}
	for _, c := range wanted.conditions {
		var sets [][]string
		size := 0
		for _, v := range c.values {
			set := f.byValue[property{c.attribute, v}]
			sets, size = append(sets, set), size+len(set)
		}
		if c.values != nil && size <= most {
			names, found, most = slices.Concat(sets...), true, size
		}
	}
	return names, found
}

// Select lists the names of the instances that match, in order.
func (f *Fleet) Select(s demand.Selector) []string {
	names := []string{}
	for _, matched := range f.matching(s) {
		names = append(names, matched.Name)
	}
	return names
}

func (f *Fleet) matching(s demand.Selector) []*site {
	wanted := newFilter(s)
	return slices.DeleteFunc(slices.Clone(f.sites), func(s *site) bool { return !wanted.matches(s.machine) })
}

// CheckSelector reports what keeps a selector from ever matching: a type that is
// missing, an attribute that is not declared, or a value that it cannot have.
func (f *Fleet) CheckSelector(s demand.Selector) api.Problems {
	types := slices.Sorted(maps.Keys(f.types))
	if s.Type != "" {
		if _, known := f.types[s.Type]; !known {
			return api.Problems{f.unknownType(s.Type)}
		}
		types = []string{s.Type}
	}
	var problems api.Problems
	for _, attribute := range slices.Sorted(maps.Keys(s.Attributes)) {
		problems = append(problems, f.conditionProblems(types, attribute, s.Attributes[attribute])...)
	}
	return problems
}

// conditionProblems reports nothing if any of the types admits the value.
func (f *Fleet) conditionProblems(types []string, attribute, text string) api.Problems {
	var problems api.Problems
	var declared []string
	for _, name := range types {
		declared = append(declared, slices.Sorted(maps.Keys(f.types[name].Attributes))...)
		if rule, ok := f.types[name].Attributes[attribute]; ok {
			alone := demand.Type{Name: name, Attributes: map[string]demand.Attribute{attribute: rule}}
			if problems = alone.Check(map[string]string{attribute: text}); text == "" || len(problems) == 0 {
				return nil
			}
		}
	}
	if problems != nil {
		return problems
	}
	subject := "No resource type has the attribute"
	if len(types) == 1 {
		subject = "The type " + spell.Quote(types[0]) + " has no attribute"
	}
	return api.Problems{{Field: api.Root.Field("attributes").Field(attribute), Summary: "Unknown attribute", Detail: fmt.Sprintf(
		"%s %s.%s Declare it in the type, or remove it here.", subject, spell.Quote(attribute), spell.DidYouMean(attribute, declared))}}
}
