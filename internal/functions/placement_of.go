package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

// PlacementOf is the function placement_of.
func PlacementOf() function.Function {
	return pure[launch.Placement]{
		name: "placement_of",
		definition: function.Definition{
			Summary: "Turn allocations into a placement",
			MarkdownDescription: "Merges allocations by instance, in order of first use, into a [placement](placement.md): `nodes`, `cores`, `total_cores`, " +
				"`gpus`, `gpu_ids_by_node`, and `gpu_ids`, which is null when GPUs lie on several nodes. Pass the result to [`launch`](launch.md).",
			Parameters: []function.Parameter{function.DynamicParameter{
				Name: "allocations",
				MarkdownDescription: "A list of allocations: those of one request, of a resource group, or of a whole reservation as " +
					"`flatten(values(dibs_reservation.x.allocations))`. Each must have exclusive cores, and no device but whole GPUs.",
			}},
		},
		run: placementOf,
	}
}

func placementOf(args arguments) (launch.Placement, *function.FuncError) {
	if byRequest(args) {
		return launch.Placement{}, function.NewArgumentFuncError(0,
			`These allocations are grouped by request. Pass one request's, such as allocations["default"], or all as flatten(values(allocations))`)
	}
	given, failure := argument[[]givenAllocation](args, 0)
	if failure != nil {
		return launch.Placement{}, failure
	}
	allocations := make([]api.Allocation, len(given))
	for i, a := range given {
		allocations[i] = a.allocation()
	}
	merged, problems := launch.PlacementOf(allocations)
	return merged, launchError(problems)
}
