package functions

import (
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// ParseResources is the function parse_resources.
func ParseResources() function.Function {
	return pure[parsedResources]{
		name: "parse_resources",
		definition: function.Definition{
			Summary: "Check a resources object and convert it to numbers",
			MarkdownDescription: "Checks a `resources` object by the rules of a reservation's `resources` block, " +
				"and gives `cpu_millis`, `memory_bytes` and `disk_bytes` (0 when unset), " +
				"`cpu_limit_millis` and `memory_limit_bytes` (null when unset), " +
				"`device` (`{ class, name, quantity, partition }`, or null; " +
				"`name` is the first of `names`, and null with `min_memory`) and " +
				"`shared_memory` (the quantity as written, `\"\"` for `auto`, null when unset). " +
				"Unlike a request, the object may ask for nothing.",
			Parameters: []function.Parameter{function.DynamicParameter{
				Name: "value",
				MarkdownDescription: "An object with any of `cpu`, `cpu_limit`, `memory`, `memory_limit`, " +
					"`disk`, `shm`, `gpu` and `device`. " +
					"`cpu` and `memory` also take a range, `[request, limit]`. Any other key is an error.",
			}},
		},
		run: parseResources,
	}
}

// rangedResources is [api.Resources] in which cpu and memory may be ranges.
type rangedResources struct {
	api.Resources
	CPU    *tftypes.Value `json:"cpu"`
	Memory *tftypes.Value `json:"memory"`
}

type parsedResources struct {
	CPUMillis        int64         `json:"cpu_millis"`
	CPULimitMillis   int64         `json:"cpu_limit_millis,omitzero"`
	MemoryBytes      int64         `json:"memory_bytes"`
	MemoryLimitBytes int64         `json:"memory_limit_bytes,omitzero"`
	DiskBytes        int64         `json:"disk_bytes"`
	Device           *parsedDevice `json:"device"`
	SharedMemory     *api.Quantity `json:"shared_memory"`
}

type parsedDevice struct {
	Class     api.Class `json:"class"`
	Name      string    `json:"name,omitzero"`
	Quantity  int       `json:"quantity"`
	Partition string    `json:"partition,omitzero"`
}

func parseResources(args arguments) (parsedResources, *function.FuncError) {
	given, failure := argument[rangedResources](args, 0)
	if failure != nil {
		return parsedResources{}, failure
	}
	r := given.Resources
	var cpuProblems, memoryProblems api.Problems
	r.CPU, r.CPULimit, cpuProblems = splitRange("cpu", given.CPU, r.CPULimit)
	r.Memory, r.MemoryLimit, memoryProblems = splitRange("memory", given.Memory, r.MemoryLimit)
	if problems := slices.Concat(cpuProblems, memoryProblems); len(problems) > 0 {
		return parsedResources{}, argumentError(0, problems)
	}
	portion, problems := demand.ParseResources(r)
	parsed := parsedResources{
		CPUMillis:        portion.CPUMillis,
		CPULimitMillis:   portion.CPULimitMillis,
		MemoryBytes:      portion.MemoryBytes,
		MemoryLimitBytes: portion.MemoryLimitBytes,
		DiskBytes:        portion.DiskBytes,
		SharedMemory:     r.Shm,
	}
	if d := portion.Device; d != nil {
		parsed.Device = &parsedDevice{Class: d.Class, Name: d.Name, Quantity: d.Quantity, Partition: d.Partition}
	}
	if portion.ShmAuto {
		parsed.SharedMemory = new(api.Quantity)
	}
	return parsed, argumentError(0, problems)
}

// splitRange reads a field that is a quantity or [request, limit]. givenLimit is the field's own limit, if it was set.
func splitRange(name string, value *tftypes.Value, givenLimit *api.Quantity) (
	request, limit *api.Quantity, problems api.Problems,
) {
	if value == nil {
		return nil, givenLimit, nil
	}
	single, _, problems := tfschema.DecodeStrictly[api.Quantity](*value)
	if len(problems) == 0 {
		return &single, givenLimit, nil
	}
	pair, _, problems := tfschema.DecodeStrictly[[]api.Quantity](*value)
	problem := api.Problem{Field: api.Root.Field(name), Summary: "Invalid range"}
	switch {
	case len(problems) > 0 || len(pair) != 2:
		problem.Detail = "Write one quantity, or a range of exactly two: [request, limit]."
	case givenLimit != nil:
		problem.Detail = fmt.Sprintf("A range already gives the limit. Remove %s_limit, or write one quantity.", name)
	default:
		return &pair[0], &pair[1], nil
	}
	return nil, nil, api.Problems{problem}
}
