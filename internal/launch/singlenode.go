package launch

import (
	"strconv"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func (j *job) taskset() []string {
	if len(j.Nodes) > 1 {
		j.failf(atPlacement.Field("nodes"), "Too many nodes", "The launcher %s runs on one node, but the placement has %s. "+
			`Reserve with strategy = "STRICT_PACK", or choose another launcher.`, SingleNode, spell.AndMore(j.Nodes, 4))
		return nil
	}
	if !j.divide() {
		return nil
	}
	j.ignores("slurm_version", j.SlurmVersion != nil)
	var argv []string
	if assignment := j.visibility(); assignment != "" {
		argv = []string{"env", assignment}
	}
	// Left to bind its ranks, Open MPI moves them out of the inherited set of cores.
	return append(argv, "taskset", "-c", cpuset.New(j.Cores[0]...).String(), "mpirun", "--bind-to", "none", "-n", strconv.Itoa(j.tasks))
}
