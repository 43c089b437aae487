package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
)

// Docker is the function docker.
func Docker() function.Function {
	return pure[docker.Settings]{
		name: "docker",
		definition: function.Definition{
			Summary: "Confine a Docker container to an allocation",
			MarkdownDescription: "Renders an allocation as `args` (argv for `docker run`), " +
				"`shell_args` (the same, quoted for a POSIX shell), `host_config_json` (for the Engine API) " +
				"and `compose_json` (the body of a Compose service). " +
				"For `docker_container` it gives `device_requests`, `devices`, `runtime`, `env`, `cpu_set`, `cpus`, " +
				"`cpu_shares`, `ulimits`, and in MiB `memory`, `memory_reservation` and `shm_size`. " +
				"A number or string that does not apply is null, as `cpus` is when `cpu_set` bounds the container. " +
				"Cards are named one by one, never counted. `warnings` lists what Docker will not enforce. " +
				"See the [Docker guide](../guides/docker.md).",
			Parameters: []function.Parameter{allocationParameter},
			VariadicParameter: optionalOptionsParameter(shmOption + ", " +
				"`ulimits` (a map from name to limit; -1 is unlimited), " +
				"`driver` (a Docker device driver, such as `cdi`) and " +
				"`partition_uuids` (a map from `INDEX/PROFILE/START` to the UUID of that MIG partition)."),
		},
		run: runDocker,
	}
}

const shmOption = "`shm` (a quantity, or `\"auto\"` for the memory limit; replaces the allocation's)"

func runDocker(args arguments) (docker.Settings, *function.FuncError) {
	allocation, failure := allocationArgument(args)
	if failure != nil {
		return docker.Settings{}, failure
	}
	options, failure := optionsArgument[docker.Options](args)
	if failure != nil {
		return docker.Settings{}, failure
	}
	container, problems := docker.Render(allocation, options)
	return container.Settings(), launchError(problems)
}
