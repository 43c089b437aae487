package launcher

import (
	"strconv"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

func singleNodeCommand(r *launch.Report, j job) []string {
	if j.options.SlurmVersion != nil {
		warnOfUnusedOption(r, j, "slurm_version")
	}
	var argv []string
	if variable, ok := gpuVariable(r, j); ok {
		argv = []string{"env", variable.String()}
	}
	tasks := strconv.Itoa(j.tasks)
	return append(argv,
		"taskset", "-c", cpuset.New(j.placement.Cores[0]...).String(),
		// Left to bind its ranks, Open MPI moves them out of the cores that taskset gave it.
		"mpirun", "--bind-to", "none",
		// Open MPI counts physical cores as slots, which are too few where the reserved cores are hyperthreads.
		"--host", "localhost:"+tasks,
		"-n", tasks,
	)
}
