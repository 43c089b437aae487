// Package where reads and writes the conditions of a selector's where and prefer:
//
//	NAME OP VALUE        with ==, !=, <, <=, > or >=
//	NAME in (A, B)
//	NAME notin (A, B)
//	NAME                 the attribute has a value
//	!NAME                it has none
//
// A name is that of an attribute, or @instance for the instance's own name. A name or a value with anything but
// letters, digits and _ - . / : + stands in double quotes, inside which \" is a quote and \\ is a backslash.
//
// The package knows only the syntax. Package demand knows the types of values, and package ledger tests instances.
package where

import (
	"slices"
	"strings"
)

// Instance stands in a condition for the instance's name.
const Instance = "@instance"

// Operator is the test that a condition makes.
type Operator string

// The operators. Each but Has is written as its value.
const (
	Equal    Operator = "=="
	NotEqual Operator = "!="
	Less     Operator = "<"
	AtMost   Operator = "<="
	Greater  Operator = ">"
	AtLeast  Operator = ">="
	In       Operator = "in"
	NotIn    Operator = "notin"
	Has      Operator = "has"
	Lacks    Operator = "!"
)

// Orders reports whether the operator asks which of two values is the greater.
func (o Operator) Orders() bool { return o == Less || o == AtMost || o == Greater || o == AtLeast }

// Negates reports whether the operator is the opposite of Equal, In or Has.
// An instance that has no value meets these operators, and no others.
func (o Operator) Negates() bool { return o == NotEqual || o == NotIn || o == Lacks }

// Condition is one test of an instance.
type Condition struct {
	// Attribute is empty if the condition tests the instance's name.
	Attribute string
	Operator  Operator
	// Values has one value for a comparison, at least one for In and NotIn, and none for Has and Lacks.
	// No value is empty.
	Values []string
}

// TestsName reports whether the condition is about the instance's name, and not about an attribute.
func (c Condition) TestsName() bool { return c.Attribute == "" }

// Equal reports whether two conditions differ at most in their spaces and quotes.
func (c Condition) Equal(other Condition) bool {
	return c.Attribute == other.Attribute && c.Operator == other.Operator && slices.Equal(c.Values, other.Values)
}

// String writes the condition so that [Parse] reads it back.
func (c Condition) String() string {
	name := Instance
	if !c.TestsName() {
		name = quoteIfNeeded(c.Attribute)
	}
	values := make([]string, len(c.Values))
	for i, value := range c.Values {
		values[i] = quoteIfNeeded(value)
	}
	list := strings.Join(values, ", ")

	switch c.Operator {
	case Has:
		return name
	case Lacks:
		return "!" + name
	case In, NotIn:
		return name + " " + string(c.Operator) + " (" + list + ")"
	default:
		return name + " " + string(c.Operator) + " " + list
	}
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quoteIfNeeded(text string) string {
	if text != "" && wordLength(text) == len(text) {
		return text
	}
	return `"` + escaper.Replace(text) + `"`
}
