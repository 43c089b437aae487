package blueprint

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// scope is what a template may read.
type scope struct {
	inputs map[string]any
	// secrets are the inputs that are withheld.
	secrets map[string]bool
	// inGrain admits .resources. While pending, their values are not known, and
	// with nil resources neither are their names.
	inGrain, pending bool
	resources        map[string]any
}

// selectorScope withholds sensitive inputs, since anyone who can see a
// reservation can see its selectors.
func selectorScope(declared []input, values map[string]string) scope {
	s := scope{inputs: map[string]any{}, secrets: map[string]bool{}}
	for _, in := range declared {
		if s.secrets[in.name] = in.sensitive; !in.sensitive {
			s.inputs[in.name] = values[in.name]
		}
	}
	return s
}

func (b *Blueprint) grainScope() scope {
	s := scope{inputs: map[string]any{}, inGrain: true}
	for name, value := range b.Inputs {
		s.inputs[name] = value
	}
	return s
}

// render evaluates a scalar as a template. It reports false after a problem, and
// for a template that reads resources while they are pending.
func (r *reader) render(node *yaml.Node, what string, s scope) ([]template.Piece, bool) {
	source, ok := r.text(node, what)
	if !ok || r.stopped() {
		return nil, false
	}
	t, err := r.engine.Compile(source)
	if !r.check(node, err) {
		return nil, false
	}
	for _, reference := range t.References {
		if problem := s.lacks(reference); problem != "" {
			r.failf(node, "%s", problem)
			return nil, false
		}
	}
	if s.pending && t.Reads("resources") {
		return nil, false
	}
	pieces, err := t.Render(map[string]any{"inputs": s.inputs, "resources": s.resources})
	return pieces, r.check(node, err)
}

func (r *reader) renderText(node *yaml.Node, what string, s scope) (string, bool) {
	pieces, ok := r.render(node, what, s)
	return template.Join(pieces), ok
}

// lacks says why a reference cannot be read, if it cannot.
func (s scope) lacks(ref template.Reference) string {
	switch {
	case ref.Variable == "inputs" && s.secrets[ref.Field]:
		return "The input " + spell.Quote(ref.Field) + " is sensitive, and a selector is shown with its reservation. Use it only in grains."
	case ref.Variable == "inputs":
		return missing("input", ref.Field, s.inputs)
	case ref.Variable == "resources" && !s.inGrain:
		return "A selector cannot read .resources, which are not reserved yet. It can read .inputs."
	case ref.Variable == "resources" && s.resources == nil:
		return ""
	case ref.Variable == "resources":
		return missing("resource", ref.Field, s.resources)
	}
	return "A template can read .inputs and .resources, but not " + spell.Quote(ref.Variable) + "." +
		spell.DidYouMean(ref.Variable, []string{"inputs", "resources"}) +
		" Pass the value as an input or, if the braces are not meant for Liquid, put them between {% raw %} and {% endraw %}."
}

func missing(noun, name string, values map[string]any) string {
	if _, found := values[name]; found || name == "" || name == "size" {
		return ""
	}
	return "There is no " + noun + " " + spell.Quote(name) + "." + alternatives(name, slices.Sorted(maps.Keys(values)))
}

// resourceValues spells allocations as templates see them: by their JSON names.
func resourceValues(allocations map[string][]api.Allocation) (map[string]any, error) {
	complete := make(map[string][]api.Allocation, len(allocations))
	for name, list := range allocations {
		complete[name] = make([]api.Allocation, len(list))
		for i, a := range list {
			a.Cores, a.Devices = append([]int{}, a.Cores...), append([]api.AllocatedDevice{}, a.Devices...)
			if a.Attributes == nil {
				a.Attributes = map[string]string{}
			}
			complete[name][i] = a
		}
	}
	encoded, err := json.Marshal(complete)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(string(encoded)))
	decoder.UseNumber()
	var values map[string]any
	err = decoder.Decode(&values)
	withNumbers(values)
	return values, err
}

// withNumbers turns each [json.Number] into an int or, failing that, a float64.
func withNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return int(whole)
		}
		fraction, _ := value.Float64()
		return fraction
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = withNumbers(item)
		}
	}
	return value
}
