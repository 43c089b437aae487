package blueprint

import (
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

var alternativeKeys = schema{what: "an item of any-of", known: []string{"type", "attributes"}}

// addAlternatives narrows a selector to the instances that match any item of its any-of.
//
// A selector has one type, and its conditions must all hold. So the items must have the same type and attributes,
// and may differ in the value of only one attribute, which becomes a condition with the operator in.
func (r *reader) addAlternatives(selector *api.Selector, anyOf entry, s scope) {
	problemsBefore := len(r.problems)
	var items []api.Selector
	for _, node := range r.list(anyOf.value, "any-of") {
		if isEmpty(node) {
			r.failf(node, "This item of any-of is empty. Give it a type or attributes, or remove it.")
		}
		items = append(items, r.criteria(r.fields(node, alternativeKeys), s, api.Root, origins{}))
	}
	if len(r.problems) > problemsBefore || len(items) == 0 || !r.addTypeOfAlternatives(selector, anyOf, items) {
		return
	}

	values, sameNames := valuesByAttribute(items)
	var differing []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if len(values[name]) > 1 {
			differing = append(differing, name)
		}
	}
	if !sameNames || len(differing) > 1 {
		r.failf(anyOf.key, "dibs supports any-of only if its items have the same attributes, and differ in the value "+
			"of one. Give all suitable instances one attribute, and select by that.")
		return
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(values[name], "") {
			condition := where.Condition{Attribute: name, Operator: where.In, Values: values[name]}
			selector.Where = append(selector.Where, condition.String())
		} else if _, isSet := selector.Attributes[name]; !isSet {
			selector.Attributes[name] = "" // One item matches any value.
		}
	}
}

// addTypeOfAlternatives gives a selector the type that all the items name, if any. It reports false if it cannot.
func (r *reader) addTypeOfAlternatives(selector *api.Selector, anyOf entry, items []api.Selector) bool {
	named := items[0].Type
	other := slices.IndexFunc(items, func(item api.Selector) bool { return !ptr.Equal(item.Type, named) })
	switch {
	case other >= 0:
		r.failf(anyOf.key, "dibs does not support any-of over several types. The first item has %s, and item %d "+
			"has %s. Leave the type out, give all suitable instances one attribute, and select by that.",
			describeType(named), other+1, describeType(items[other].Type))
		return false
	case named != nil && selector.Type != nil:
		r.failf(anyOf.key, "The selector has the type %s, and its any-of has one too. Keep one of the two.",
			spell.Quote(*selector.Type))
		return false
	case named != nil:
		selector.Type = named
	}
	return true
}

func describeType(name *string) string {
	if name == nil {
		return "no type"
	}
	return "the type " + spell.Quote(*name)
}

// valuesByAttribute lists the different values that some items give each attribute, in sorted order.
// It also reports whether every item has every attribute.
func valuesByAttribute(items []api.Selector) (values map[string][]string, sameNames bool) {
	values = map[string][]string{}
	for _, item := range items {
		for name, value := range item.Attributes {
			values[name] = append(values[name], value)
		}
	}
	sameNames = true
	for name, given := range values {
		sameNames = sameNames && len(given) == len(items)
		slices.Sort(given)
		values[name] = slices.Compact(given)
	}
	return values, sameNames
}
