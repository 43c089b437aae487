package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

// Docker is the function docker.
func Docker() function.Function {
	return pure[launch.DockerSettings]{
		name: "docker",
		definition: function.Definition{
			Summary: "Confine a Docker container to an allocation",
			MarkdownDescription: "Renders an allocation as `args` (argv for `docker run`), `shell_args` (the same, quoted for a POSIX shell), " +
				"`host_config_json` (for the Engine API) and `compose_json` (the body of a Compose service). For `docker_container` it gives `device_requests`, `devices`, `runtime`, `env`, `cpu_set`, `cpus`, " +
				"`cpu_shares`, `ulimits`, and in MiB `memory`, `memory_reservation` and `shm_size`; a number or string that does not apply is null. " +
				"Cards are named one by one, never counted. `warnings` lists what Docker will not enforce. See the [Docker guide](../guides/docker.md).",
			Parameters: []function.Parameter{allocationParameter},
			VariadicParameter: optionalOptionsParameter("`shm` (a quantity, or `\"auto\"` for the memory limit; replaces the allocation's), " +
				"`ulimits` (a map from name to limit; -1 is unlimited), `driver` (a Docker device driver, such as `cdi`) and " +
				"`partition_uuids` (a map from `INDEX/PROFILE/START` to the UUID of that MIG partition)."),
		},
		run: docker,
	}
}

func docker(args arguments) (launch.DockerSettings, *function.FuncError) {
	allocation, options, failure := oneAllocation[launch.DockerOptions](args)
	if failure != nil {
		return launch.DockerSettings{}, failure
	}
	container, problems := launch.Docker(allocation, options)
	return container.Settings(), launchError(problems)
}
