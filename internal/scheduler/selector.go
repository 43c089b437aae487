package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unique"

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

// declared is the property of having an attribute, whatever its value.
func declared(attribute string) property { return property{attribute: attribute} }

// filter is a selector made ready for matching.
type filter struct {
	conditions []condition // the instance, the type, then the attributes in name order
	key        string      // equal for equal selectors
}

// condition is met by any one of its properties. A value has one for each type
// that it suits, since resource types may declare the attribute differently.
type condition struct {
	attribute string // empty for the type
	anyOf     []unique.Handle[property]
	instance  string // if set, the condition is to have this name instead
}

func newFilter(s demand.Selector) *filter {
	f := &filter{key: strconv.Quote(s.Type)}
	if s.Instance != "" {
		f.conditions, f.key = []condition{{instance: s.Instance}}, f.key+"@"+strconv.Quote(s.Instance)
	}
	if s.Type != "" {
		f.conditions = append(f.conditions, condition{anyOf: []unique.Handle[property]{unique.Make(ofType(s.Type))}})
	}
	for _, attribute := range slices.Sorted(maps.Keys(s.Attributes)) {
		f.conditions = append(f.conditions, newCondition(attribute, s.Attributes[attribute]))
		f.key += strconv.Quote(attribute) + strconv.Quote(s.Attributes[attribute])
	}
	return f
}

func newCondition(attribute, wanted string) condition {
	c := condition{attribute: attribute}
	if wanted == "" {
		c.anyOf = append(c.anyOf, unique.Make(declared(attribute)))
		return c
	}
	for _, t := range []demand.ValueType{demand.String, demand.Number, demand.Bool} {
		if text, valid := t.Canonical(wanted); valid {
			c.anyOf = append(c.anyOf, unique.Make(property{attribute, value{t, text}}))
		}
	}
	return c
}

func (f *filter) matches(m *machine) bool {
	for _, c := range f.conditions {
		if !c.matches(m) {
			return false
		}
	}
	return true
}

func (c condition) matches(m *machine) bool {
	if c.instance != "" {
		return m.Name == c.instance
	}
	return slices.ContainsFunc(c.anyOf, func(p unique.Handle[property]) bool { return slices.Contains(m.properties, p) })
}

// fewMatches lists instances among which are all that match, if the indexes can
// narrow them down to at most so many.
func (f *Fleet) fewMatches(wanted *filter, most int) (names []string, found bool) {
	for _, c := range wanted.conditions {
		if c.instance != "" {
			return []string{c.instance}, most > 0 && f.site(c.instance) != nil
		}
		var sets [][]string
		size := 0
		for _, p := range c.anyOf {
			sets = append(sets, f.byValue[p.Value()])
			size += len(sets[len(sets)-1])
		}
		if c.anyOf[0].Value() != declared(c.attribute) && size <= most {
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

// CheckSelector reports what keeps a selector from ever matching: an instance or a type
// that is missing, an attribute that is not declared, or a value that it cannot have.
func (f *Fleet) CheckSelector(s demand.Selector) api.Problems {
	if s.Instance != "" && f.site(s.Instance) == nil {
		return api.Problems{{Field: api.Root.Field("instance"), Summary: "Unknown instance", Detail: fmt.Sprintf(
			"No instance is named %s.%s Create it, or name another.", spell.Quote(s.Instance), spell.DidYouMean(s.Instance, f.Select(demand.Selector{})))}}
	}
	types := slices.Sorted(maps.Keys(f.types))
	if s.Type != "" {
		if _, known := f.types[s.Type]; !known {
			return api.Problems{f.unknownType(s.Type, "Create it, or name another.")}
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
	var known []string
	for _, name := range types {
		known = append(known, slices.Sorted(maps.Keys(f.types[name].Attributes))...)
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
		"%s %s.%s Declare it in the type, or remove it here.", subject, spell.Quote(attribute), spell.DidYouMean(attribute, known))}}
}
