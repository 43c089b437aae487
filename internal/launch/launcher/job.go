package launcher

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/placement"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// job is a checked placement whose cores have been divided among tasks.
type job struct {
	placement   placement.Placement
	options     Options
	launcher    string
	gpus        int
	tasks       int
	cpusPerTask int
	// bindings has an entry for each node that runs a task. Those are the placement's first nodes.
	bindings []binding
}

// binding lists the cores of each task on one node.
type binding [][]int

func newJob(r *launch.Report, p placement.Placement, options Options) job {
	j := job{
		placement:   p,
		options:     options,
		launcher:    *options.Launcher,
		gpus:        *p.GPUs,
		cpusPerTask: max(options.CPUsPerTask, 1),
	}
	j.tasks = ptr.Deref(options.Tasks, j.tasksThatFit())
	if checkNodeCount(r, j) && checkTasksPerNode(r, j) {
		j.bindings = bindTasks(r, j)
	}
	return j
}

// tasksThatFit gives every node as many tasks as the smallest has cores for.
func (j job) tasksThatFit() int {
	smallest := slices.MinFunc(j.placement.Cores, func(a, b []int) int { return len(a) - len(b) })
	perNode := max(len(smallest)/j.cpusPerTask, 1)
	return len(j.placement.Cores) * j.capPerNode(perNode)
}

// capPerNode lowers a number of tasks to the option max_tasks_per_node.
func (j job) capPerNode(tasks int) int {
	return min(tasks, ptr.Deref(j.options.MaxTasksPerNode, tasks))
}

func checkNodeCount(r *launch.Report, j job) bool {
	valid := j.launcher != SingleNode || len(j.placement.Nodes) <= 1
	if !valid {
		r.Failf(launch.AtPlacement.Field("nodes"), "Too many nodes",
			`The launcher %s runs on one node, but the placement has %s. Reserve with strategy = "STRICT_PACK", `+
				"or choose another launcher.", SingleNode, spell.AndMore(j.placement.Nodes, 4))
	}
	return valid
}

func checkTasksPerNode(r *launch.Report, j job) bool {
	if len(j.placement.Nodes) == 0 && j.launcher != SingleNode {
		// The launcher spreads the tasks over as many nodes as the cap makes necessary.
		return true
	}
	most := launch.CeilDiv(j.tasks, len(j.placement.Cores))
	valid := j.capPerNode(most) == most
	if !valid {
		r.Failf(launch.AtOptions.Field("ntasks"), "Too many tasks on a node",
			"%s would run %s, and max_tasks_per_node is %d. Launch fewer, or on more nodes.",
			j.nodeName(0), spell.Count(most, "task"), *j.options.MaxTasksPerNode)
	}
	return valid
}

// bindTasks divides the tasks evenly among the nodes, with the first nodes
// taking what is left over, and gives each task the next cores of its node.
func bindTasks(r *launch.Report, j job) []binding {
	nodes := len(j.placement.Cores)
	var bindings []binding
	for i, cores := range j.placement.Cores[:min(nodes, j.tasks)] {
		tasks := j.tasks / nodes
		if i < j.tasks%nodes {
			tasks++
		}
		if tasks > len(cores)/j.cpusPerTask {
			r.Failf(launch.AtPlacement.Field("cores").Index(i), "Not enough cores",
				"%s has %s, too few for %s of %s each. Lower ntasks or cpus_per_task, or reserve more cores.",
				j.nodeName(i), spell.Count(len(cores), "core"),
				spell.Count(tasks, "task"), spell.Count(j.cpusPerTask, "core"))
			return nil
		}
		used := cores[:tasks*j.cpusPerTask]
		bindings = append(bindings, slices.Collect(slices.Chunk(used, j.cpusPerTask)))
	}
	if j.tasks < nodes {
		r.Warnf("There are fewer tasks than nodes, so nothing runs on %s.",
			spell.AndMore(j.placement.Nodes[j.tasks:], 8))
	}
	return bindings
}

// hosts lists the named nodes that run a task.
func (j job) hosts() []string {
	return j.placement.Nodes[:min(len(j.placement.Nodes), len(j.bindings))]
}

// nodeName is the subject of a sentence about a node.
func (j job) nodeName(i int) string {
	if len(j.placement.Nodes) == 0 {
		return "The placement"
	}
	return j.placement.Nodes[i]
}

// tasksPerNode is the most tasks that any node runs.
func (j job) tasksPerNode() int { return j.capPerNode(len(j.bindings[0])) }

// commonBinding returns the binding of the first node, for a launcher that
// applies one binding on every node. It is refused if it would put some node's
// tasks on cores that are not that node's.
func commonBinding(r *launch.Report, j job, launcherName string) binding {
	first := j.bindings[0]
	for i, b := range j.bindings {
		if !slices.EqualFunc(b, first[:len(b)], slices.Equal) {
			r.Failf(launch.AtPlacement.Field("cores").Index(i), "Cores differ between nodes",
				"%s binds tasks to the same core numbers on every node, but the cores of %s do not start like "+
					"those of %s. Reserve whole instances with the same cores, or launch on each node separately.",
				launcherName, j.nodeName(i), j.nodeName(0))
			break
		}
	}
	return first
}

func warnIfNoNodes(r *launch.Report, j job) {
	if len(j.placement.Nodes) == 0 {
		r.Warnf("The placement names no node, so the launcher picks. " +
			"That is safe only while nothing else runs in the job.")
	}
}
