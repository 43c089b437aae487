package blueprint

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// inputSet holds the values that a blueprint was given, with its defaults applied.
type inputSet struct {
	declared map[string]input
	// problems has the problems of all declared inputs.
	problems []Problem
	// platform has the values that Torque would supply itself, by their [platformKey].
	platform map[string]string
}

// input is the value of a declared input.
type input struct {
	value     string
	sensitive bool
	// problems says why the input has no usable value. They are reported only if the value is needed.
	problems []Problem
}

// inputs gives each declared input its value. It reports only the mistakes in the given values,
// and leaves the faults of a declaration with its input.
func (r *reader) inputs(node *yaml.Node, given map[string]string) inputSet {
	set := inputSet{declared: map[string]input{}, platform: map[string]string{}}
	// Patterns have a budget of their own, so that a costly one cannot stop a selector that does not read it.
	patterns := template.NewEngine()
	for _, e := range r.distinct(r.entries(node, "inputs")) {
		own := &reader{engine: patterns}
		declaration := own.declaration(e)
		value, isGiven := given[e.name]
		switch {
		case len(own.problems) > 0:
			// No value can be checked against a faulty declaration.
		case isGiven:
			value = own.checkValue(declaration, value, "The input", 0)
			r.add(own.problems...)
		default:
			value = own.defaultValue(declaration)
		}
		set.declared[e.name] = input{value: value, sensitive: declaration.sensitive, problems: own.problems}
		set.problems = append(set.problems, own.problems...)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, isDeclared := set.declared[name]; isDeclared || r.stopped() {
			continue
		}
		if key, ok := platformKey(name); ok {
			set.platform[key] = given[name]
			continue
		}
		r.report(0, "The blueprint has no input %s.%s", spell.Quote(name), alternatives(name, set.declared))
	}
	return set
}

// values returns the value of each input that has a usable one.
func (s inputSet) values() map[string]string {
	values := make(map[string]string, len(s.declared))
	for name, in := range s.declared {
		if len(in.problems) == 0 {
			values[name] = in.value
		}
	}
	return values
}

// platformAttributes are the variables that Torque sets for an environment. It ignores their case.
var platformAttributes = []string{
	"envid", "sandboxid", "environmentname", "blueprintname", "owneremail", "accountname", "spacename",
}

// platformKey reports whether Torque itself would supply the value with this name, such as envId, params.region
// or bindings.resource_id. dibs has no such values, so the caller passes them among the inputs.
// The key is the same for all spellings of the name.
func platformKey(name string) (key string, ok bool) {
	if strings.HasPrefix(name, "params.") || strings.HasPrefix(name, "bindings.") {
		return name, true
	}
	key = strings.ToLower(name)
	return key, slices.Contains(platformAttributes, key)
}
