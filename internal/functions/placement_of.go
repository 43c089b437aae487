package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/placement"
)

// PlacementOf is the function placement_of.
func PlacementOf() function.Function {
	return pure[placement.Placement]{
		name: "placement_of",
		definition: function.Definition{
			Summary: "Turn allocations into a placement",
			MarkdownDescription: "Merges allocations by instance, in order of first use, into a " +
				"[placement](placement.md): `nodes`, `cores`, `total_cores`, `gpus`, `gpu_ids_by_node`, and " +
				"`gpu_ids`, which is null when GPUs lie on several nodes. Pass the result to [`launch`](launch.md).",
			Parameters: []function.Parameter{
				allocationsParameter("Each must have exclusive cores, and no device but whole GPUs."),
			},
		},
		run: runPlacementOf,
	}
}

func runPlacementOf(args arguments) (placement.Placement, *function.FuncError) {
	allocations, failure := allocationListArgument(args)
	if failure != nil {
		return placement.Placement{}, failure
	}
	merged, problems := placement.Of(allocations)
	return merged, launchError(problems)
}
