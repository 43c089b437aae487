package demand

import (
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// ValueType is the type of an attribute. Values are always written as text.
type ValueType string

// The types of attribute.
const (
	String ValueType = "string"
	Number ValueType = "number"
	Bool   ValueType = "bool"
)

var decimalNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// Canonical maps equal values of the type, such as "8" and "8.0", to the same
// text, which is for comparing and not for showing. It reports false for text
// that is no value of the type.
func (t ValueType) Canonical(text string) (string, bool) {
	switch t {
	case Number:
		if !decimalNumber.MatchString(text) {
			return "", false
		}
		number, ok := new(big.Rat).SetString(text)
		if !ok {
			return "", false
		}
		return number.RatString(), true
	case Bool:
		lower := strings.ToLower(text)
		return lower, lower == "true" || lower == "false"
	default:
		return text, true
	}
}

// Type is a resource type, read.
type Type struct {
	Name       string
	Attributes map[string]Attribute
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
	at := api.Root.Field("attributes")
	if !c.fewEnough(at, "attribute", len(t.Attributes)) {
		return parsed, c.problems
	}
	for i, a := range t.Attributes {
		nameAt := at.Index(i).Field("name")
		if _, taken := parsed.Attributes[a.Name]; c.name(nameAt, "attribute name", a.Name) && taken {
			c.failf(nameAt, "Duplicate attribute", "The attribute %s is declared twice. Remove or rename one.", spell.Quote(a.Name))
		}
		parsed.Attributes[a.Name] = c.attribute(at.Index(i), a)
	}
	return parsed, c.problems
}

func (c *checker) attribute(at api.Path, a api.Attribute) Attribute {
	rule := Attribute{Type: String, Required: ptr.Deref(a.Required, false), Default: a.Default}
	c.description(at.Field("description"), a.Description)
	typed := c.known(at.Field("type"))
	if a.Type != nil {
		rule.Type, typed = oneOf(c, at.Field("type"), "type of attribute", *a.Type, []ValueType{String, Number, Bool})
	}

	allowedAt := at.Field("allowed_values")
	if a.AllowedValues != nil && len(a.AllowedValues) == 0 {
		c.failf(allowedAt, "No allowed values", "An empty list allows nothing. List the values, or remove allowed_values to allow any.")
	}
	settled := typed && len(a.AllowedValues) > 0
	for i, value := range a.AllowedValues {
		valid := c.value(allowedAt.Index(i), value) && c.admitted(allowedAt.Index(i), a.Name, rule, value)
		settled = settled && valid && c.known(allowedAt.Index(i))
	}
	if settled {
		rule.Allowed = a.AllowedValues
	}

	switch defaultAt := at.Field("default"); {
	case a.Default == nil:
	case rule.Required:
		c.failf(defaultAt, "Default on a required attribute", "Every instance sets a required attribute, so the default would never apply. Remove one of the two.")
	case c.value(defaultAt, *a.Default):
		c.admitted(defaultAt, a.Name, rule, *a.Default)
	}
	return rule
}

// admitted checks a value against the rule for its attribute.
func (c *checker) admitted(at api.Path, name string, rule Attribute, value string) bool {
	const summary = "Invalid attribute value"
	canonical, ok := rule.Type.Canonical(value)
	same := func(allowed string) bool {
		other, _ := rule.Type.Canonical(allowed)
		return other == canonical
	}
	switch {
	case !ok && rule.Type == Number:
		c.failf(at, summary, "The attribute %s is a number, and %s is not. Write one such as 8 or 2.5.", spell.Quote(name), spell.Quote(value))
	case !ok:
		c.failf(at, summary, "The attribute %s is a bool, and %s is not. Write true or false.", spell.Quote(name), spell.Quote(value))
	case rule.Allowed != nil && !slices.ContainsFunc(rule.Allowed, same):
		c.failf(at, summary, "The attribute %s does not allow %s.%s It allows %s.",
			spell.Quote(name), spell.Quote(value), spell.DidYouMean(value, rule.Allowed), spell.AndMore(spell.QuoteAll(rule.Allowed), 20))
	default:
		return true
	}
	return false
}

// Check reports how an instance's attributes break the type's rules.
func (t Type) Check(attributes map[string]string) api.Problems {
	var c checker
	at := api.Root.Field("attributes")
	declared := slices.Sorted(maps.Keys(t.Attributes))
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if rule, ok := t.Attributes[name]; ok {
			c.admitted(at.Field(name), name, rule, attributes[name])
			continue
		}
		c.failf(at.Field(name), "Unknown attribute", "The type %s has no attribute %s.%s Declare it in the type, or remove it here.",
			spell.Quote(t.Name), spell.Quote(name), spell.DidYouMean(name, declared))
	}
	for _, name := range declared {
		if _, given := attributes[name]; !given && t.Attributes[name].Required {
			c.failf(at, "Missing attribute", "The type %s requires the attribute %s. Add it to attributes.", spell.Quote(t.Name), spell.Quote(name))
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
