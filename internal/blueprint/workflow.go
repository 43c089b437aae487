package blueprint

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	workflowKeys = schema{
		what:  "a workflow",
		known: []string{"triggers"},
		// These say where Torque's catalog offers the workflow. With dibs, the caller chooses the reservation.
		ignored: []string{"scope", "label-selector", "labels-selector", "resource-types"},
		refused: map[string]string{"timeout": "Start each command with timeout instead."},
	}
	triggerKeys = schema{what: "a trigger", known: []string{"type"}}
)

// workflow checks that a workflow may be run by hand, which is the only way that dibs runs one.
// If it has triggers by time or event besides, the result is a notice to print when it runs.
func (r *reader) workflow(node *yaml.Node) (notices []string) {
	hasManual := false
	var automatic *yaml.Node
	for _, trigger := range r.list(r.fields(node, workflowKeys)["triggers"].value, "triggers") {
		entries := r.entries(trigger, "A trigger")
		i := slices.IndexFunc(entries, func(e entry) bool { return e.name == "type" })
		if i >= 0 && entries[i].value.Value != "manual" {
			automatic = entries[i].value
			continue
		}
		r.pick(entries, triggerKeys)
		hasManual = true
	}
	if automatic == nil {
		return nil
	}
	if !hasManual {
		r.failf(automatic, "dibs starts nothing by itself, so it has no trigger of type %s. "+
			"Add a trigger of type manual, and run the workflow from your own scheduler.", spell.Quote(automatic.Value))
		return nil
	}
	return []string{"This workflow has triggers by time or event, which dibs does not watch. It runs only this once."}
}
