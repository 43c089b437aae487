// Package blueprint reads blueprint YAML: its inputs, the requests that its
// resources make, the commands of its shell grains, and its outputs.
//
// Reading has two stages. [Read] checks only what a reservation needs: the selectors and the inputs that they
// read. Rendering the grains or the outputs checks the rest of the file. There, a key that dibs cannot honour is
// an error that names its line, unless the key only describes the blueprint to people.
//
// Scalars are read as they are written, so 1 and "1" are the same and 1.10 is not 1.1. Values reach commands only
// through variables. Work is bounded by counts, and nothing here touches a clock, file or network.
package blueprint

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Blueprint is a blueprint whose inputs have their values.
type Blueprint struct {
	// Inputs has the value of each input, except those that have none or that dibs cannot read.
	Inputs map[string]string
	// Requests are in the order of the file, each with a name and a selector with
	// a quantity. Together they make a valid reservation; a workflow has none.
	Requests []api.Request

	sections map[string]entry
	inputs   inputSet
	// grainProblems did not stop Read, because no selector depends on them. They do stop the grains.
	grainProblems []Problem
}

var blueprintKeys = schema{
	what:    "a blueprint",
	known:   []string{"spec_version", "inputs", "resources", "grains", "workflow", "outputs"},
	ignored: []string{"description", "instructions", "metadata", "layout", "customization", "launch-form"},
	refused: map[string]string{
		"labels":      "Set labels on the reservation instead.",
		"environment": "Set the name, labels and ttl on the reservation instead.",
	},
}

// Read parses a blueprint and applies the given inputs to it. It ignores whatever no selector reads, so a blueprint
// that runs elsewhere can still make its reservation. A given input that the blueprint does not declare
// or does not allow is always an error. An error is an [*Error].
func Read(source string, given map[string]string) (*Blueprint, error) {
	r := newReader()
	root := r.document(source)
	if root == nil {
		return nil, r.err()
	}
	b := &Blueprint{}
	b.sections, b.grainProblems = r.sections(root)
	r.checkVersion(b.sections["spec_version"].value)
	b.inputs = r.inputs(b.sections["inputs"].value, given)
	if err := r.err(); err != nil {
		return nil, err
	}
	b.Inputs = b.inputs.values()
	b.grainProblems = append(b.grainProblems, b.inputs.problems...)
	b.Requests = r.requests(b.sections["resources"].value, b.selectorScope())
	if err := r.err(); err != nil {
		return nil, err
	}
	return b, nil
}

// sections reads the top-level keys. It returns the problems with keys that dibs does not read, and reports
// them only if one looks like a misspelling of "resources", which would leave nothing to reserve.
func (r *reader) sections(root *yaml.Node) (map[string]entry, []Problem) {
	// Keys that start with x- hold anchors.
	isExtension := func(e entry) bool { return strings.HasPrefix(e.name, "x-") }
	entries := r.distinct(slices.DeleteFunc(r.entries(root, "A blueprint"), isExtension))

	keyReader := newReader()
	sections := keyReader.pick(entries, blueprintKeys)
	if _, found := sections["resources"]; !found && slices.ContainsFunc(entries, resemblesResources) {
		r.add(keyReader.problems...)
	}
	return sections, keyReader.problems
}

func resemblesResources(e entry) bool {
	_, found := spell.Nearest(e.name, []string{"resources"})
	return found
}

func (r *reader) checkVersion(node *yaml.Node) {
	if isNull(node) {
		return
	}
	version, ok := r.text(node, "spec_version")
	if ok && !slices.Contains([]string{"2", "2.0", "2-preview"}, version) {
		r.failf(node, "spec_version is %s, and dibs reads only version 2.", spell.Quote(version))
	}
}
