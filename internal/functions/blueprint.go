package functions

import (
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The positions of the arguments of the functions that read blueprints.
const (
	yamlArgument = iota
	inputsArgument
	allocationsArgument
	savedArgument
)

const blueprintGuide = "The guide [Blueprints](../guides/blueprints.md) describes the YAML."

var (
	yamlParameter = function.StringParameter{
		Name:                "yaml",
		MarkdownDescription: "The text of the blueprint, up to 1 MiB with its aliases expanded.",
	}
	inputsParameter = function.MapParameter{
		Name:           "inputs",
		ElementType:    types.StringType,
		AllowNullValue: true,
		MarkdownDescription: "Values for the blueprint's inputs, by name. Numbers and bools are read as text. " +
			"An input that is omitted or null takes its default. A name that the blueprint does not declare " +
			"is an error, unless it names a value that Torque would supply, such as `envId` or `params.region`.",
	}
	blueprintAllocationsParameter = function.DynamicParameter{
		Name:               "allocations",
		AllowUnknownValues: true,
		MarkdownDescription: "The `allocations` of a reservation, which templates read as `.resources`. " +
			"While they are unknown, so is the result, but the blueprint is already checked.",
	}
)

// Blueprint is the function blueprint.
func Blueprint() function.Function {
	return pure[blueprintRequests]{
		name: "blueprint",
		definition: function.Definition{
			Summary: "Read the inputs and resource requirements of a blueprint",
			MarkdownDescription: "Gives `inputs`, with defaults applied and allowed values checked, and `requests`: " +
				"a list of `{ name, selector }` in the order of the file, ready for `dynamic \"request\"`. " +
				"Each selector has `type` (or null), `quantity` and `attributes`. Whatever no selector reads is " +
				"ignored: the grains may be of any kind, and an unread input that has no value or that dibs cannot " +
				"read is left out of `inputs`. A selector with `any-of` needs the function `blueprint_requests`. " +
				blueprintGuide,
			Parameters: []function.Parameter{yamlParameter, inputsParameter},
		},
		run: requestsOfBlueprint,
	}
}

type blueprintRequests struct {
	Inputs   map[string]string  `json:"inputs"`
	Requests []blueprintRequest `json:"requests"`
}

type blueprintRequest struct {
	Name     string            `json:"name"`
	Selector blueprintSelector `json:"selector"`
}

// blueprintSelector is the part of a selector that a blueprint without any-of can set.
// It cannot gain a field, because Terraform would plan a change for whatever holds a value of the old type.
type blueprintSelector struct {
	Type       *string           `json:"type,omitempty"`
	Quantity   *int64            `json:"quantity,omitempty"`
	Attributes map[string]string `json:"attributes,omitzero"`
}

func blueprintSelectorOf(s api.Selector) blueprintSelector {
	return blueprintSelector{Type: s.Type, Quantity: s.Quantity, Attributes: s.Attributes}
}

func requestsOfBlueprint(args arguments) (blueprintRequests, *function.FuncError) {
	b, failure := readBlueprint(args)
	if failure != nil {
		return blueprintRequests{}, failure
	}
	result := blueprintRequests{Inputs: b.Inputs, Requests: make([]blueprintRequest, len(b.Requests))}
	for i, request := range b.Requests {
		if len(request.Selector.Where) > 0 {
			detail := "The resource " + spell.Quote(*request.Name) + " has any-of, which this function's result " +
				"cannot express. Call blueprint_requests, and pass on each selector's where."
			return blueprintRequests{}, argumentError(yamlArgument, api.Problems{{Detail: detail}})
		}
		result.Requests[i] = blueprintRequest{Name: *request.Name, Selector: blueprintSelectorOf(*request.Selector)}
	}
	return result, nil
}

func readBlueprint(args arguments) (*blueprint.Blueprint, *function.FuncError) {
	source, failure := argument[string](args, yamlArgument)
	if failure != nil {
		return nil, failure
	}
	given, failure := argument[map[string]*string](args, inputsArgument)
	if failure != nil {
		return nil, failure
	}
	inputs := map[string]string{}
	for name, value := range given {
		if value != nil {
			inputs[name] = *value
		}
	}
	b, err := blueprint.Read(source, inputs)
	return b, blueprintError(err)
}

// readReservedBlueprint reads the yaml, inputs and allocations arguments. The blueprint is nil after a failure, and
// also while any argument is unknown. It is then only checked, so that a mistake fails the plan and not the apply.
func readReservedBlueprint(
	args arguments, check func(*blueprint.Blueprint) error,
) (*blueprint.Blueprint, map[string][]api.Allocation, *function.FuncError) {
	if !args[:allocationsArgument].known() {
		return nil, nil, nil
	}
	b, failure := readBlueprint(args)
	if failure != nil {
		return nil, nil, failure
	}
	if !args.known() {
		return nil, nil, blueprintError(check(b))
	}
	allocations, failure := allocationsByRequestArgument(args, allocationsArgument)
	if failure != nil {
		return nil, nil, failure
	}
	return b, allocations, nil
}

// blueprintError reports an error on the yaml argument or, if no problem has a line, on the inputs argument.
// Problems are sorted by line, so it is enough to look at the last.
func blueprintError(err error) *function.FuncError {
	if err == nil {
		return nil
	}
	position := yamlArgument
	if e, ok := errors.AsType[*blueprint.Error](err); ok && e.Problems[len(e.Problems)-1].Line == 0 {
		position = inputsArgument
	}
	return argumentError(position, api.Problems{{Detail: err.Error()}})
}
