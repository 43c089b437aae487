package launch

import (
	"strconv"
	"strings"
)

func (j *job) mpiexec() []string {
	if !j.divide() {
		return nil
	}
	j.warnIfNoNodes()
	j.ignores("slurm_version", j.SlurmVersion != nil)
	argv := []string{"mpiexec", "-n", strconv.Itoa(j.tasks), "--ppn", strconv.Itoa(j.tasksPerNode()), "--depth", strconv.Itoa(j.depth)}
	if hosts := j.hosts(); len(hosts) > 0 {
		argv = append(argv, "--hosts", strings.Join(hosts, ","))
	}
	if nodes := len(j.bindings); j.tasks%nodes != 0 && j.tasks%nodes != nodes-1 {
		j.warnf("The tasks do not divide evenly among the nodes, and PALS may run %d on each of the first. "+
			"Such a task may be bound to cores that are not in its node's list.", j.tasksPerNode())
	}
	var lists []string
	for _, cores := range j.sharedBinding("PALS") {
		lists = append(lists, commaList(cores))
	}
	argv = append(argv, "--cpu-bind", "list:"+strings.Join(lists, ":"))
	if assignment := j.visibility(); assignment != "" {
		argv = append(argv, "--env", assignment)
	}
	return argv
}
