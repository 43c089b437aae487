package blueprint

import (
	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The scope and selectors of a workflow say where a catalog offers it. Here the
// caller chooses the reservation.
var (
	workflowKeys = schema{
		what:    "a workflow",
		known:   []string{"triggers"},
		prose:   []string{"scope", "label-selector", "labels-selector", "resource-types"},
		refused: map[string]string{"timeout": "Start each command with timeout instead."},
	}
	triggerKeys = schema{what: "a trigger", known: []string{"type"}}
)

func (r *reader) workflow(node *yaml.Node) {
	for _, trigger := range r.list(r.fields(node, workflowKeys)["triggers"].value, "triggers") {
		entries := r.entries(trigger, "A trigger")
		for _, e := range entries {
			if e.name == "type" && e.value.Value != "manual" {
				r.failf(e.value, "dibs starts nothing by itself, so it has no trigger of type %s. Remove it, and run the workflow from your own scheduler.",
					spell.Quote(e.value.Value))
				return
			}
		}
		r.pick(entries, triggerKeys)
	}
}
