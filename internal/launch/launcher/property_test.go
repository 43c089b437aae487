package launcher_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/launcher"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/placement"
)

// boundCores reads the cores of each of a node's tasks back from a command, as its launcher would.
func boundCores(argv []string) (tasks []cpuset.CPUSet) {
	last := argv[len(argv)-1]
	if masks, found := strings.CutPrefix(last, "--cpu-bind=mask_cpu:"); found {
		for text := range strings.SplitSeq(masks, ",") {
			mask, _ := new(big.Int).SetString(text, 0)
			var cores []int
			for core := range mask.BitLen() {
				if mask.Bit(core) == 1 {
					cores = append(cores, core)
				}
			}
			tasks = append(tasks, cpuset.New(cores...))
		}
		return tasks
	}
	for list := range strings.SplitSeq(strings.TrimPrefix(last, "list:"), ":") {
		cores, _ := cpuset.Parse(list)
		tasks = append(tasks, cores)
	}
	return tasks
}

func TestEveryBoundTaskGetsItsOwnCoresOfItsOwnNode(t *testing.T) {
	rendered := 0
	rapid.Check(t, func(t *rapid.T) {
		someCores := rapid.SliceOfNDistinct(rapid.IntRange(0, 200), 1, 12, rapid.ID)
		p := placement.Placement{Nodes: []string{"n0"}, Cores: [][]int{someCores.Draw(t, "cores")}}
		for i := range rapid.IntRange(0, 3).Draw(t, "more nodes") {
			p.Nodes = append(p.Nodes, fmt.Sprint("n", i+1))
			same := rapid.Just(p.Cores[0])
			p.Cores = append(p.Cores, rapid.OneOf(same, same, someCores).Draw(t, "cores"))
		}
		tasks, depth := rapid.IntRange(1, 6).Draw(t, "tasks"), rapid.IntRange(1, 3).Draw(t, "depth")
		name := rapid.SampledFrom([]string{launcher.Slurm, launcher.PALS}).Draw(t, "launcher")
		options := launcher.Options{Launcher: &name, Tasks: &tasks, CPUsPerTask: depth, SlurmVersion: new("20.02")}
		command, problems := launcher.Render(p, options)
		if len(problems) > 0 {
			return
		}
		rendered++
		bound, taken := boundCores(command.Argv), make([]cpuset.CPUSet, len(p.Nodes))
		for task := range tasks {
			node, cores := task%len(p.Nodes), bound[task/len(p.Nodes)]
			if cores.Size() != depth || !cores.IsSubsetOf(cpuset.New(p.Cores[node]...).Difference(taken[node])) {
				t.Fatalf("%q binds a task on node %d to %s", command.Argv, node, cores)
			}
			taken[node] = taken[node].Union(cores)
		}
	})
	if rendered == 0 {
		t.Error("every launch was refused")
	}
}
