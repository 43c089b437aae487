package launch

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The launchers.
const (
	Slurm      = "slurm"
	PALS       = "pbs_pals"
	SingleNode = "single_node"
)

// Options say what to launch, and describe the machine.
type Options struct {
	Launcher *string `json:"launcher"`
	// Tasks is by default as many as every node has the cores for.
	Tasks *int `json:"ntasks"`
	// CPUsPerTask is 1 if it is 0.
	CPUsPerTask int `json:"cpus_per_task"`
	// SlurmVersion is read as srun --version prints it. The default is "current".
	SlurmVersion    *string `json:"slurm_version"`
	MaxTasksPerNode *int    `json:"max_tasks_per_node"`
	GPUsPerNode     *int    `json:"gpus_per_node"`
	// GPUEnvVar is the variable by which the machine's GPU runtime hides cards.
	GPUEnvVar *string `json:"gpu_env_var"`
	// GPUDeviceNames are that variable's words for the GPU ids 0, 1 and so on.
	GPUDeviceNames []string `json:"gpu_device_names"`
}

// Command is the start of a command line. The program and its arguments follow.
type Command struct {
	Argv []string `json:"argv"`
	// Shell is Argv, quoted for a POSIX shell.
	Shell    string   `json:"command"`
	Warnings []string `json:"warnings"`
}

// job is a launch being rendered.
type job struct {
	report
	Placement
	Options
	gpus, tasks, depth int
	// bindings has, for each node that runs a task, the cores of each of its tasks.
	bindings [][][]int
}

// Launch renders a command that confines its tasks to a placement, or refuses.
func Launch(p Placement, options Options) (Command, api.Problems) {
	j := job{Options: options, depth: max(options.CPUsPerTask, 1)}
	j.Placement = j.placement(p)
	j.checkOptions()
	if j.failed() {
		return Command{}, j.problems
	}
	j.gpus = *j.GPUs
	j.tasks = ptr.Deref(j.Tasks, j.tasksThatFit())
	var argv []string
	switch *j.Launcher {
	case Slurm:
		argv = j.srun()
	case PALS:
		argv = j.mpiexec()
	default:
		argv = j.taskset()
	}
	if j.failed() {
		return Command{}, j.problems
	}
	return Command{Argv: argv, Shell: shellWords(argv), Warnings: listOf(j.warnings)}, nil
}

func (j *job) checkOptions() {
	launchers := []string{Slurm, PALS, SingleNode}
	if j.Launcher == nil {
		j.failf(atOptions.Field("launcher"), "No launcher", "The option launcher is needed. Choose %s.", spell.Or(launchers))
	} else {
		choice(&j.report, atOptions.Field("launcher"), "launcher", *j.Launcher, launchers...)
	}
	j.atLeast("ntasks", j.Tasks, 1)
	j.atLeast("cpus_per_task", &j.CPUsPerTask, 0)
	j.atLeast("max_tasks_per_node", j.MaxTasksPerNode, 1)
	j.atLeast("gpus_per_node", j.GPUsPerNode, 0)
	j.checkVisibility()
}

func (j *job) atLeast(option string, n *int, least int) {
	if n != nil && *n < least {
		j.failf(atOptions.Field(option), "Invalid "+option, "%s is %d. Write %d or more, or leave it out.", option, *n, least)
	}
}

// ignores warns of an option that was given to a launcher with no use for it.
func (j *job) ignores(option string, given bool) {
	if given {
		j.warnf("The option %s has no effect with the launcher %s.", option, *j.Launcher)
	}
}

func (j *job) tasksThatFit() int {
	fewest := slices.MinFunc(j.Cores, func(a, b []int) int { return len(a) - len(b) })
	each := max(len(fewest)/j.depth, 1)
	return len(j.Cores) * min(each, ptr.Deref(j.MaxTasksPerNode, each))
}

// divide hands the tasks out evenly, the first nodes taking what is left over,
// and gives each task the next cores of its node. It reports whether they fit.
func (j *job) divide() bool {
	nodes := len(j.Cores)
	spreads := len(j.Nodes) == 0 && *j.Launcher != SingleNode // over as many nodes as the cap makes necessary
	if most := ceilDiv(j.tasks, nodes); !spreads && most > ptr.Deref(j.MaxTasksPerNode, most) {
		j.failf(atOptions.Field("ntasks"), "Too many tasks on a node", "%s would run %s, and max_tasks_per_node is %d. Launch fewer, or on more nodes.",
			j.nodeName(0), spell.Count(most, "task"), *j.MaxTasksPerNode)
		return false
	}
	for i, cores := range j.Cores[:min(nodes, j.tasks)] {
		tasks := j.tasks / nodes
		if i < j.tasks%nodes {
			tasks++
		}
		if tasks > len(cores)/j.depth {
			j.failf(atPlacement.Field("cores").Index(i), "Not enough cores", "%s has %s, too few for %s of %s each. Lower ntasks or cpus_per_task, or reserve more cores.",
				j.nodeName(i), spell.Count(len(cores), "core"), spell.Count(tasks, "task"), spell.Count(j.depth, "core"))
			return false
		}
		j.bindings = append(j.bindings, slices.Collect(slices.Chunk(cores[:tasks*j.depth], j.depth)))
	}
	if j.tasks < nodes {
		j.warnf("There are fewer tasks than nodes, so nothing runs on %s.", spell.AndMore(j.Nodes[j.tasks:], 8))
	}
	return true
}

// hosts are the named nodes that run a task.
func (j *job) hosts() []string { return j.Nodes[:min(len(j.Nodes), len(j.bindings))] }

func (j *job) nodeName(i int) string {
	if len(j.Nodes) == 0 {
		return "The placement"
	}
	return j.Nodes[i]
}

// tasksPerNode is the most tasks that any node runs.
func (j *job) tasksPerNode() int {
	most := len(j.bindings[0])
	return min(most, ptr.Deref(j.MaxTasksPerNode, most))
}

// sharedBinding is the one list of cores by task that a launcher applies afresh
// on every node. It is refused if it would put a node's tasks on others' cores.
func (j *job) sharedBinding(launcher string) [][]int {
	first := j.bindings[0]
	for i, binding := range j.bindings {
		if !slices.EqualFunc(binding, first[:len(binding)], slices.Equal) {
			j.failf(atPlacement.Field("cores").Index(i), "Cores differ between nodes", "%s binds tasks to the same core numbers on every node, but the cores of %s "+
				"do not start like those of %s. Reserve whole instances with the same cores, or launch on each node separately.", launcher, j.Nodes[i], j.Nodes[0])
			break
		}
	}
	return first
}

func (j *job) warnIfNoNodes() {
	if len(j.Nodes) == 0 {
		j.warnf("The placement names no node, so the launcher picks. That is safe only while nothing else runs in the job.")
	}
}

// ceilDiv rounds a quotient of positive numbers up.
func ceilDiv[T int | int64](a, b T) T { return (a-1)/b + 1 }
