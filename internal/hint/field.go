package hint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Field is the audience's name for a field: "requests[0].resources.gpu" in the API, "request[0].resources.gpu" in
// Terraform, "--gpu" on the command line and "the GPU" on the dashboard. It is "" for the object as a whole, and on
// the command line also for a field that no single flag fills.
func (a Audience) Field(p api.Path) string {
	steps := p.Steps()
	if len(steps) == 0 {
		return ""
	}
	switch a {
	case Terraform:
		return terraformPath(steps).String()
	case CommandLine:
		return flagOf(p)
	case Dashboard:
		return labelOf(p)
	default:
		return p.String()
	}
}

// shortField names a field inside a sentence, where the last step of its path is enough.
func (a Audience) shortField(p api.Path) string {
	steps := p.Steps()
	if len(steps) == 0 {
		return "it"
	}
	last := steps[len(steps)-1]
	if a == API || a == Terraform {
		return last
	}
	return cmp.Or(a.Field(p), last)
}

// terraformPath renames a list in JSON to the repeated block that it is in HCL.
func terraformPath(steps []string) api.Path {
	// The attributes of a type are blocks with fields. Those of an instance are a map of strings.
	isMap := steps[0] == "attributes" && len(steps) <= 2
	if block, isBlock := api.BlockOfList(steps[0]); isBlock && !isMap {
		steps[0] = block
	}
	path := api.Root
	for _, step := range steps {
		path = path.Field(step)
	}
	return path
}

// withoutFlags lists the fields of inventory, groups and projects that hold other fields. No command has flags for
// them, so the command line gives their paths.
var withoutFlags = []string{"devices", "bundles", "quota"}

// flagNames has the flags that are not named after their fields.
var flagNames = map[string]string{
	"labels":          "label",
	"attributes":      "attribute",
	"detached":        "detach",
	"cards":           "card",
	"group_by":        "by",
	"topology_levels": "topology",
}

func flagOf(p api.Path) string {
	name := inputName(p)
	switch {
	case name == "":
		return ""
	case slices.Contains(withoutFlags, name):
		return p.String()
	default:
		return "--" + cmp.Or(flagNames[name], strings.ReplaceAll(name, "_", "-"))
	}
}

// labels has the dashboard's words for the fields whose names are not plain English.
var labels = map[string]string{
	"ttl":         "lease length",
	"starts_at":   "start time",
	"gpu":         "GPU",
	"cpu":         "CPU",
	"cpu_limit":   "CPU limit",
	"shm":         "shared memory",
	"colocate_by": "attribute to colocate by",
	"detached":    "detached option",
	"where":       "conditions",
	"prefer":      "preferences",
	"min_memory":  "minimum memory",
}

func labelOf(p api.Path) string {
	name := inputName(p)
	if name == "" {
		return ""
	}
	return "the " + cmp.Or(labels[name], strings.ReplaceAll(name, "_", " "))
}

// ownInputsOfDevice lists the fields of a request's device that have flags of their own.
var ownInputsOfDevice = []string{"partition", "class", "min_memory", "indices"}

// inputName is the name of a field once a reservation is flattened to one request, as flags and forms have it.
// It is "" for a request as a whole, and for its selector and its resources.
func inputName(p api.Path) string {
	steps := p.Steps()
	if len(steps) > 0 && steps[0] == "requests" {
		const prefix = 3 // "requests", the index, and "selector" or "resources"
		steps = steps[min(len(steps), prefix):]
	}
	switch {
	case len(steps) == 0:
		return ""
	case len(steps) >= 2 && steps[0] == "device" && slices.Contains(ownInputsOfDevice, steps[1]):
		return steps[1]
	default:
		return steps[0]
	}
}
