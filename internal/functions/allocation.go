package functions

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

var allocationParameter = function.DynamicParameter{
	Name: "allocation",
	MarkdownDescription: "One allocation of a reservation or a resource group, such as `dibs_reservation.train.allocations[\"default\"][0]`, " +
		"or an object with some of the same fields.",
}

func optionsParameter(description string) function.Parameter {
	return function.DynamicParameter{
		Name: "options",
		// Null stays refused: given one without a type, OpenTofu would skip the call and render nothing, without a word.
		MarkdownDescription: description + " Any other key is an error.",
	}
}

// optionalOptionsParameter is for a function that needs none of its options.
func optionalOptionsParameter(keys string) function.Parameter {
	return optionsParameter("Optional: omit it or write `{}`, but not null. An object with any of " + keys)
}

// givenAllocation is an [api.Allocation] that may be written by hand, where an
// omitted index must not be taken for card 0.
type givenAllocation struct {
	api.Allocation
	Devices []struct {
		api.AllocatedDevice
		Index *int `json:"index"`
	} `json:"devices"`
}

func (given givenAllocation) allocation() api.Allocation {
	a := given.Allocation
	for _, d := range given.Devices {
		d.AllocatedDevice.Index = ptr.Deref(d.Index, launch.NoIndex)
		a.Devices = append(a.Devices, d.AllocatedDevice)
	}
	return a
}

// withOptions reads the arguments of a function that takes one value and then
// at most one object of options.
func withOptions[T, O any](args arguments) (value T, options O, failure *function.FuncError) {
	if len(args) > 2 {
		return value, options, function.NewArgumentFuncError(2, "There is one object of options at most. Join them with merge()")
	}
	if value, failure = argument[T](args, 0); failure == nil {
		options, failure = argument[O](args, 1)
	}
	return value, options, failure
}

// oneAllocation reads the arguments of a function that renders one allocation.
func oneAllocation[O any](args arguments) (api.Allocation, O, *function.FuncError) {
	given, options, failure := withOptions[givenAllocation, O](args)
	if byRequest(args) {
		failure = function.NewArgumentFuncError(0, `These are all the allocations of a reservation. Pass one, such as allocations["default"][0]`)
	}
	return given.allocation(), options, failure
}

// byRequest reports whether the first argument is a reservation's map of allocations.
func byRequest(args arguments) bool {
	m, isMap := args[0].Type().(tftypes.Map)
	if !isMap {
		return false
	}
	list, isList := m.ElementType.(tftypes.List)
	return isList && list.ElementType.Equal(tfschema.TypeOf[api.Allocation]().TerraformType(context.Background()))
}

// launchError reports problems from package launch, whose paths start with the
// name of a parameter. Terraform blames one argument, so that is the first problem's.
func launchError(problems api.Problems) *function.FuncError {
	if len(problems) == 0 {
		return nil
	}
	parameter, position := problems[0].Field.Steps()[0], 0
	if parameter == "options" {
		position = 1
	}
	for i, p := range problems {
		problems[i].Field = api.Path(strings.TrimPrefix(string(p.Field), "/"+parameter))
	}
	return argumentError(position, problems)
}
