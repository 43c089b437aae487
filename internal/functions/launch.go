package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/launcher"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/placement"
)

// Launch is the function launch.
func Launch() function.Function {
	return pure[launcher.Command]{
		name: "launch",
		definition: function.Definition{
			Summary: "Render the command that confines a parallel launch to a placement",
			MarkdownDescription: "Gives `argv`, to which you append the program and its arguments, " +
				"`command` (the same, quoted for a POSIX shell), " +
				"and `warnings`, which lists what the launcher will not enforce. " +
				"A launch that would run unconfined is an error. " +
				"See the guides to [Slurm](../guides/slurm.md) and to [PBS and a single node](../guides/pbs.md).",
			Parameters: []function.Parameter{function.DynamicParameter{
				Name: "placement",
				MarkdownDescription: "The result of [`placement_of`](placement_of.md) or " +
					"[`placement`](placement.md), or an object that `placement` accepts.",
			}},
			VariadicParameter: optionsParameter(
				"An object with `launcher` (`slurm`, `pbs_pals` or `single_node`) and any of " +
					"`ntasks` (default: as many on each node as the smallest has cores for), " +
					"`cpus_per_task` (default 1), " +
					"`slurm_version` (as `srun --version` prints it; default `current`), " +
					"`max_tasks_per_node`, `gpus_per_node`, " +
					"`gpu_env_var` (the variable that hides GPUs, such as `CUDA_VISIBLE_DEVICES`) and " +
					"`gpu_device_names` (that variable's name for each GPU id, from 0)."),
		},
		run: runLaunch,
	}
}

func runLaunch(args arguments) (launcher.Command, *function.FuncError) {
	given, failure := argument[placement.Placement](args, 0)
	if failure != nil {
		return launcher.Command{}, failure
	}
	options, failure := optionsArgument[launcher.Options](args)
	if failure != nil {
		return launcher.Command{}, failure
	}
	command, problems := launcher.Render(given, options)
	return command, launchError(problems)
}
