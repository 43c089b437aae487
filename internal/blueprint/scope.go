package blueprint

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// scope is what a template may read.
type scope struct {
	inputs inputSet
	// inputValues is what a template sees as .inputs.
	inputValues map[string]any
	// inSelector rules out sensitive inputs and .resources.
	inSelector bool

	// resources is what a template sees as .resources.
	resources map[string]any
	// resourcesPending is set before anything is reserved. The values in resources are then nil,
	// and so is the map itself if not even the names are known.
	resourcesPending bool

	// outputs has the outputs of the commands that run earlier. It is nil where no output can be read.
	outputs *outputTable
	// commandsHaveRun is set for the blueprint's own outputs, which read the values in savedOutputs by ID.
	// For a command, an output is a [template.Deferred] that can only be printed.
	commandsHaveRun bool
	savedOutputs    map[int]string
}

// selectorScope leaves out the sensitive inputs, since anyone who can see a reservation can see its selectors.
func (b *Blueprint) selectorScope() scope {
	s := scope{inputs: b.inputs, inputValues: map[string]any{}, inSelector: true}
	for name, value := range b.Inputs {
		if !b.inputs.declared[name].sensitive {
			s.inputValues[name] = value
		}
	}
	return s
}

func (b *Blueprint) grainScope(resources map[string]any) scope {
	s := scope{inputs: b.inputs, inputValues: map[string]any{}, resources: resources}
	for name, value := range b.Inputs {
		s.inputValues[name] = value
	}
	return s
}

// pendingScope is the scope of grains before anything is reserved.
func (b *Blueprint) pendingScope() scope {
	s := b.grainScope(nil)
	s.resourcesPending = true
	// A workflow has no requests, and runs on a reservation that may have any.
	if len(b.Requests) > 0 {
		s.resources = map[string]any{}
		for _, request := range b.Requests {
			s.resources[*request.Name] = nil
		}
	}
	return s
}

// render evaluates a scalar as a template. It returns false after a problem, and also, with no problem,
// if the template reads something that has no value yet.
func (r *reader) render(node *yaml.Node, what string, s scope) ([]template.Piece, bool) {
	source, ok := r.text(node, what)
	if !ok || r.stopped() {
		return nil, false
	}
	t, err := r.engine.Compile(source)
	if !r.check(node, err) {
		return nil, false
	}
	variables := map[string]any{"inputs": s.inputValues, "resources": s.resources}
	failuresBefore := r.failures
	complete := true
	for _, reference := range t.References {
		bound := r.bind(node, reference, s, variables)
		if r.failures > failuresBefore {
			return nil, false
		}
		complete = complete && bound
	}
	if !complete {
		return nil, false
	}
	pieces, err := t.Render(variables)
	return pieces, r.check(node, err)
}

func (r *reader) renderText(node *yaml.Node, what string, s scope) (string, bool) {
	pieces, ok := r.render(node, what, s)
	return template.Join(pieces), ok
}

// bind checks that the template at node may read a reference, and adds the value to variables if it is not there yet.
// It returns whether the reference has a value.
func (r *reader) bind(node *yaml.Node, reference template.Reference, s scope, variables map[string]any) bool {
	switch reference.Variable {
	case "inputs":
		return r.checkInputReference(node, firstField(reference), s)
	case "resources":
		return r.checkResourceReference(node, firstField(reference), s)
	case "grains":
		return r.bindOutput(node, reference, s, variables)
	default:
		return r.bindPlatformValue(node, reference, s, variables)
	}
}

func firstField(reference template.Reference) string {
	if len(reference.Fields) == 0 {
		return ""
	}
	return reference.Fields[0]
}

// readsWholeMap reports whether a field that a map lacks still reads the map: "" stands for no field
// or a computed one, and Liquid gives every map a size.
func readsWholeMap(field string) bool { return field == "" || field == "size" }

func (r *reader) checkInputReference(node *yaml.Node, name string, s scope) bool {
	in, declared := s.inputs.declared[name]
	switch {
	case !declared && readsWholeMap(name):
		// The template may read any input, so every one needs a value.
		r.add(s.inputs.problems...)
		return len(s.inputs.problems) == 0
	case !declared:
		r.failf(node, "There is no input %s.%s", spell.Quote(name), alternatives(name, s.inputs.declared))
		return false
	case in.sensitive && s.inSelector:
		r.failf(node, "The input %s is sensitive, and a selector is shown with its reservation. Use it only in grains.",
			spell.Quote(name))
		return false
	}
	r.add(in.problems...)
	return len(in.problems) == 0
}

func (r *reader) checkResourceReference(node *yaml.Node, name string, s scope) bool {
	if s.inSelector {
		r.failf(node, "A selector cannot read .resources, which are not reserved yet. It can read .inputs.")
		return false
	}
	_, found := s.resources[name]
	if s.resources != nil && !found && !readsWholeMap(name) {
		r.failf(node, "There is no resource %s.%s", spell.Quote(name), alternatives(name, s.resources))
		return false
	}
	return !s.resourcesPending
}

// bindPlatformValue binds a value that Torque would supply itself, such as envId or .params.region.
func (r *reader) bindPlatformValue(node *yaml.Node, ref template.Reference, s scope, variables map[string]any) bool {
	path := slices.Concat([]string{ref.Variable}, ref.Fields)
	name := strings.Join(path, ".")
	key, ok := platformKey(name)
	if !ok {
		r.failf(node, "A template can read .inputs, .resources and .grains, but not %s.%s Pass the value as an input "+
			"or, if the braces are not meant for Liquid, put them between {%% raw %%} and {%% endraw %%}.",
			spell.Quote(ref.Variable), spell.DidYouMean(ref.Variable, []string{"inputs", "resources", "grains"}))
		return false
	}
	value, given := s.inputs.platform[key]
	if !given {
		r.failf(node, "Torque supplies %s itself, and dibs does not. Pass it among the inputs, under that name.",
			spell.Quote(name))
		return false
	}
	setNested(variables, path, value)
	return true
}

// setNested stores a value under a path of keys, and makes the maps on the way.
func setNested(root map[string]any, path []string, value any) {
	parent := root
	for _, key := range path[:len(path)-1] {
		child, isMap := parent[key].(map[string]any)
		if !isMap {
			child = map[string]any{}
			parent[key] = child
		}
		parent = child
	}
	parent[path[len(path)-1]] = value
}
