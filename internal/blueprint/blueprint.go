// Package blueprint reads blueprint YAML: its inputs, the requests that its
// resources make, and the commands of its shell grains.
//
// A key is honoured, or only describes the blueprint to people, or is an error
// that names its line. Scalars are read as they are spelled, so 1 and "1" are
// the same and 1.10 is not 1.1. Values reach commands only through their
// environment. Work is bounded by counts, and nothing here touches a clock,
// file or network.
package blueprint

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Blueprint is a blueprint with its inputs settled.
type Blueprint struct {
	// Inputs has a value for each input that the blueprint declares.
	Inputs map[string]string
	// Requests are in the order of the file, each with a name and a selector with
	// a quantity. Together they make a valid reservation; a workflow has none.
	Requests []api.Request

	sections map[string]entry
}

var blueprintKeys = schema{
	what:  "a blueprint",
	known: []string{"spec_version", "inputs", "resources", "grains", "workflow", "outputs"},
	prose: []string{"description", "instructions", "metadata", "layout", "customization"},
	refused: map[string]string{
		"labels":      "Set labels on the reservation instead.",
		"environment": "Set the name, labels and ttl on the reservation instead.",
	},
}

// Read parses a blueprint and applies inputs to it. It leaves the grains
// unread, so a blueprint whose grains run elsewhere can still make its
// reservation. An error is an [*Error].
func Read(source string, inputs map[string]string) (*Blueprint, error) {
	r := newReader()
	root := r.document(source)
	if root == nil {
		return nil, r.err()
	}
	b := &Blueprint{sections: r.pick(withoutExtensions(r.entries(root, "A blueprint")), blueprintKeys)}
	r.version(b.sections["spec_version"].value)
	declared := r.inputs(b.sections["inputs"].value)
	b.Inputs = r.settle(declared, inputs)
	if err := r.err(); err != nil {
		return nil, err
	}
	b.Requests = r.requests(b.sections["resources"].value, selectorScope(declared, b.Inputs))
	if err := r.err(); err != nil {
		return nil, err
	}
	return b, nil
}

// withoutExtensions drops the keys that start with x-, which hold anchors.
func withoutExtensions(entries []entry) []entry {
	var kept []entry
	for _, e := range entries {
		if !strings.HasPrefix(e.name, "x-") {
			kept = append(kept, e)
		}
	}
	return kept
}

func (r *reader) version(node *yaml.Node) {
	if isNull(node) {
		return
	}
	if version, ok := r.text(node, "spec_version"); ok && version != "2" && version != "2.0" && version != "2-preview" {
		r.failf(node, "spec_version is %s, and dibs reads only version 2.", spell.Quote(version))
	}
}
