package launcher

import (
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

func palsCommand(r *launch.Report, j job) []string {
	warnIfNoNodes(r, j)
	if j.options.SlurmVersion != nil {
		warnOfUnusedOption(r, j, "slurm_version")
	}
	// PALS may fill each node up to --ppn. That is an even division only if the last node alone is one short.
	nodes := len(j.bindings)
	leftOver := j.tasks % nodes
	if leftOver != 0 && leftOver != nodes-1 {
		r.Warnf("The tasks do not divide evenly among the nodes, and PALS may run %d on each of the first. "+
			"Such a task may be bound to cores that are not in its node's list.", j.tasksPerNode())
	}

	argv := []string{
		"mpiexec", "-n", strconv.Itoa(j.tasks),
		"--ppn", strconv.Itoa(j.tasksPerNode()),
		"--depth", strconv.Itoa(j.cpusPerTask),
	}
	if hosts := j.hosts(); len(hosts) > 0 {
		argv = append(argv, "--hosts", strings.Join(hosts, ","))
	}
	var coreLists []string
	for _, cores := range commonBinding(r, j, "PALS") {
		coreLists = append(coreLists, launch.JoinNumbers(cores))
	}
	argv = append(argv, "--cpu-bind", "list:"+strings.Join(coreLists, ":"))
	if variable, ok := gpuVariable(r, j); ok {
		argv = append(argv, "--env", variable.String())
	}
	return argv
}
