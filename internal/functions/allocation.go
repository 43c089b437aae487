package functions

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

var allocationParameter = function.DynamicParameter{
	Name: "allocation",
	MarkdownDescription: "One allocation of a reservation or a resource group, such as " +
		"`dibs_reservation.train.allocations[\"default\"][0]`, or an object with some of the same fields.",
}

// allocationsParameter is a list of allocations. The rule says what else the function needs of them.
func allocationsParameter(rule string) function.Parameter {
	return function.DynamicParameter{
		Name: "allocations",
		MarkdownDescription: "A list of allocations: those of one request, of a resource group, or of a whole " +
			"reservation as `flatten(values(dibs_reservation.x.allocations))`. " + rule,
	}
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

// allocationArgument reads a first argument that is one allocation.
func allocationArgument(args arguments) (api.Allocation, *function.FuncError) {
	if isGroupedByRequest(args[0]) {
		return api.Allocation{}, function.NewArgumentFuncError(0,
			`These are all the allocations of a reservation. Pass one, such as allocations["default"][0]`)
	}
	given, failure := argument[givenAllocation](args, 0)
	return given.allocation(), failure
}

// allocationListArgument reads a first argument that is a list of allocations.
func allocationListArgument(args arguments) ([]api.Allocation, *function.FuncError) {
	if isGroupedByRequest(args[0]) {
		return nil, function.NewArgumentFuncError(0, "These allocations are grouped by request. "+
			`Pass one request's, such as allocations["default"], or all as flatten(values(allocations))`)
	}
	given, failure := argument[[]givenAllocation](args, 0)
	allocations := make([]api.Allocation, len(given))
	for i, a := range given {
		allocations[i] = a.allocation()
	}
	return allocations, failure
}

// isGroupedByRequest reports whether a value is a reservation's whole map of allocations.
func isGroupedByRequest(value tftypes.Value) bool {
	allocation := tfschema.TypeOf[api.Allocation]().TerraformType(context.Background())
	return value.Type().Equal(tftypes.Map{ElementType: tftypes.List{ElementType: allocation}})
}
