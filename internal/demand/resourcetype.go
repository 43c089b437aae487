package demand

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxAllowedValues bounds the allowed_values of one attribute.
const maxAllowedValues = 4096

// Type is a parsed resource type.
type Type struct {
	Name       string
	Attributes map[string]Attribute
	// CleaningTime is 0 unless NeedsCleaning is set.
	NeedsCleaning bool
	CleaningTime  time.Duration
}

// Attribute is the rule for one attribute of a [Type].
type Attribute struct {
	Type     ValueType
	Required bool
	Default  *string
	Allowed  []string // nil allows any value of the type
}

// ParseType reads a resource type.
func ParseType(t api.ResourceType, unknown Unknown) (Type, api.Problems) {
	c := checker{unknown: unknown}
	c.name(api.Root.Field("name"), "name", t.Name)
	c.description(api.Root.Field("description"), t.Description)
	parsed := Type{Name: t.Name, Attributes: map[string]Attribute{}}
	parsed.NeedsCleaning = ptr.Deref(t.NeedsCleaning, false)
	parsed.CleaningTime = c.cleaningTime(t)
	at := api.Root.Field("attributes")
	if !c.fewEnough(at, "attributes", len(t.Attributes), api.MaxAttributes) {
		return parsed, c.problems
	}
	for i, a := range t.Attributes {
		nameAt := at.Index(i).Field("name")
		validName := c.name(nameAt, "attribute name", a.Name)
		_, taken := parsed.Attributes[a.Name]
		if validName && taken {
			c.failf(nameAt, "Duplicate attribute",
				"The attribute %s is declared twice. Remove or rename one.", spell.Quote(a.Name))
		}
		parsed.Attributes[a.Name] = c.attribute(at.Index(i), a)
	}
	return parsed, c.problems
}

// cleaningTime reads the gap between holders, which only a type that needs cleaning may have.
func (c *checker) cleaningTime(t api.ResourceType) time.Duration {
	at, flagAt := api.Root.Field("cleaning_time"), api.Root.Field("needs_cleaning")
	length, _ := c.duration(at, t.CleaningTime)
	if ptr.Deref(t.NeedsCleaning, false) {
		return length
	}
	if length > 0 && c.known(flagAt) {
		c.failf(at, "Cleaning time without cleaning",
			"Only a type that needs cleaning has a cleaning_time. Set needs_cleaning to true, or remove this.")
	}
	return 0
}

// attribute reads the declaration of one attribute, except for its name.
func (c *checker) attribute(at api.Path, a api.Attribute) Attribute {
	rule := Attribute{Type: String, Required: ptr.Deref(a.Required, false), Default: a.Default}
	c.description(at.Field("description"), a.Description)
	typeKnown := c.known(at.Field("type"))
	if a.Type != nil {
		rule.Type, typeKnown = oneOf(c, at.Field("type"), "type of attribute", *a.Type, ValueTypes())
	}

	validValues := c.allowedValues(at.Field("allowed_values"), a.Name, rule, a.AllowedValues)
	if validValues && typeKnown {
		rule.Allowed = a.AllowedValues
	}

	if a.Default == nil {
		return rule
	}
	defaultAt := at.Field("default")
	if rule.Required {
		c.failf(defaultAt, "Default on a required attribute",
			"Every instance sets a required attribute, so the default would never apply. Remove one of the two.")
	} else if c.value(defaultAt, *a.Default) {
		c.satisfiesRule(defaultAt, a.Name, rule, *a.Default)
	}
	return rule
}

// allowedValues reports whether the values are all known and of the rule's type.
func (c *checker) allowedValues(at api.Path, name string, rule Attribute, values []string) bool {
	if values != nil && len(values) == 0 {
		c.failf(at, "No allowed values",
			"An empty list allows nothing. List the values, or remove allowed_values to allow any.")
		return false
	}
	if !c.fewEnough(at, "allowed values", len(values), maxAllowedValues) {
		return false
	}
	allValid := true
	for i, value := range values {
		if c.full() {
			break
		}
		valueAt := at.Index(i)
		valid := c.value(valueAt, value) && c.satisfiesRule(valueAt, name, rule, value)
		if !valid || !c.known(valueAt) {
			allValid = false
		}
	}
	return allValid
}

// satisfiesRule checks a value against the rule for its attribute.
func (c *checker) satisfiesRule(at api.Path, name string, rule Attribute, value string) bool {
	const summary = "Invalid attribute value"
	canonical, ok := rule.Type.Canonical(value)
	same := func(allowed string) bool {
		other, _ := rule.Type.Canonical(allowed)
		return other == canonical
	}
	switch {
	case !ok && rule.Type == Number:
		c.failf(at, summary,
			"%s takes a number, and %s is not one. Write a number such as 8 or 2.5.",
			theAttribute(name), spell.Quote(value))
	case !ok && rule.Type == Version:
		c.failf(at, summary,
			"%s takes a version, and %s is not one. Write a version such as 550.54.15, v1.30 or 1.2.3-rc1.",
			theAttribute(name), spell.Quote(value))
	case !ok:
		c.failf(at, summary,
			"%s takes a bool, and %s is not one. Write true or false.", theAttribute(name), spell.Quote(value))
	case rule.Allowed != nil && !slices.ContainsFunc(rule.Allowed, same):
		c.failf(at, summary, "%s does not allow %s.%s", theAttribute(name), spell.Quote(value), rule.choices(value))
	default:
		return true
	}
	return false
}

// theAttribute starts a sentence about an attribute, whose name may be unknown.
func theAttribute(name string) string {
	if name == "" {
		return "This attribute"
	}
	return "The attribute " + spell.Quote(name)
}

// choices says what to write in place of a value that is not allowed. The text starts with a space.
func (a Attribute) choices(value string) string {
	const mostListed, examples = 20, 3
	suggestion := ""
	if a.Type == String {
		suggestion = spell.DidYouMean(value, a.Allowed)
	}
	if len(a.Allowed) <= mostListed {
		return suggestion + " Choose " + spell.Or(spell.QuoteAll(a.Allowed)) + "."
	}
	return fmt.Sprintf("%s Choose one of its %s allowed values, such as %s.",
		suggestion, spell.Int(len(a.Allowed)), spell.Or(spell.QuoteAll(a.Allowed[:examples])))
}

// Check reports how an instance's attributes break the type's rules.
func (t Type) Check(attributes map[string]string) api.Problems {
	var c checker
	at := api.Root.Field("attributes")
	declared := slices.Sorted(maps.Keys(t.Attributes))
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if rule, ok := t.Attributes[name]; ok {
			c.satisfiesRule(at.Field(name), name, rule, attributes[name])
			continue
		}
		c.failf(at.Field(name), "Unknown attribute",
			"The type %s has no attribute %s.%s Declare it in the type, or remove it here.",
			spell.Quote(t.Name), spell.Quote(name), spell.DidYouMean(name, declared))
	}
	for _, name := range declared {
		if _, given := attributes[name]; !given && t.Attributes[name].Required {
			c.failf(at, "Missing attribute",
				"The type %s requires the attribute %s. Add it to attributes.", spell.Quote(t.Name), spell.Quote(name))
		}
	}
	return c.problems
}

// WithDefaults is a copy of an instance's attributes with the type's defaults filled in.
func (t Type) WithDefaults(attributes map[string]string) map[string]string {
	effective := make(map[string]string, len(attributes))
	for name, rule := range t.Attributes {
		if rule.Default != nil {
			effective[name] = *rule.Default
		}
	}
	maps.Copy(effective, attributes)
	return effective
}
