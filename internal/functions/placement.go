package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/placement"
)

// Placement is the function placement.
func Placement() function.Function {
	return pure[placement.Placement]{
		name: "placement",
		definition: function.Definition{
			Summary: "Check where a parallel launch may run",
			MarkdownDescription: "Checks a placement written by hand, and gives it back with trimmed node names, " +
				"`total_cores`, and both forms of its GPU ids. " +
				"`gpu_ids` is null when ids given by node lie on several nodes, " +
				"and `gpu_ids_by_node` when one list was given for several nodes. " +
				"The order of every list is kept. Pass the result to [`launch`](launch.md).",
			Parameters: []function.Parameter{function.DynamicParameter{
				Name: "placement",
				MarkdownDescription: "An object with `nodes` (host names; none leaves the choice to the launcher), " +
					"`cores` (a list of core numbers for each node, or one list if there are no nodes), " +
					"`gpus` (the total of the launch; default 0), " +
					"and optionally `gpu_ids` (one node-local index for each GPU) or " +
					"`gpu_ids_by_node` (shaped like `cores`; `gpus` may then be left out). Any other key is an error.",
			}},
		},
		run: runPlacement,
	}
}

func runPlacement(args arguments) (placement.Placement, *function.FuncError) {
	given, failure := argument[placement.Placement](args, 0)
	if failure != nil {
		return placement.Placement{}, failure
	}
	checked, problems := given.Check()
	return checked, launchError(problems)
}
