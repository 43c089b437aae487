package functions

import (
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

var allocationParameter = function.DynamicParameter{
	Name: "allocation",
	MarkdownDescription: "One allocation of a reservation or a resource group, such as `dibs_reservation.train.allocations[\"default\"][0]`, " +
		"or an object with some of the same fields.",
}

// optionsParameter refuses null. Were that allowed, OpenTofu would skip the call
// for an untyped null and leave its result unknown, even at apply.
func optionsParameter(description string) function.Parameter {
	return function.DynamicParameter{Name: "options", MarkdownDescription: description + " Any other key is an error."}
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
