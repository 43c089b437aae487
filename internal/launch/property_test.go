package launch_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"
	"mvdan.cc/sh/v3/shell"
	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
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
		p := launch.Placement{Nodes: []string{"n0"}, Cores: [][]int{someCores.Draw(t, "cores")}}
		for i := range rapid.IntRange(0, 3).Draw(t, "more nodes") {
			p.Nodes = append(p.Nodes, fmt.Sprint("n", i+1))
			p.Cores = append(p.Cores, rapid.OneOf(rapid.Just(p.Cores[0]), rapid.Just(p.Cores[0]), someCores).Draw(t, "cores"))
		}
		tasks, depth := rapid.IntRange(1, 6).Draw(t, "tasks"), rapid.IntRange(1, 3).Draw(t, "depth")
		launcher := rapid.SampledFrom([]string{launch.Slurm, launch.PALS}).Draw(t, "launcher")
		command, problems := launch.Launch(p, launch.Options{Launcher: &launcher, Tasks: &tasks, CPUsPerTask: depth, SlurmVersion: new("20.02")})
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

// FuzzDockerNamesExactlyTheGrantedCards reads each form back as its consumer does.
func FuzzDockerNamesExactlyTheGrantedCards(f *testing.F) {
	for _, uuid := range []string{"GPU-a", `GPU-"a"`, "GPU-'a'", "$(id)", "${HOME}", "$$", "a,b", "a\nb", `a\`, "count=all", "all", "7", "\xff"} {
		f.Add(uuid)
	}
	f.Fuzz(func(t *testing.T, uuid string) {
		c, problems := launch.Docker(api.Allocation{Devices: []api.AllocatedDevice{{Index: 3}, {Index: 5, UUID: &uuid}}}, launch.DockerOptions{})
		if len(problems) > 0 || uuid == "" {
			return
		}
		got, want := c.Settings(), []string{"3", uuid}
		fields, err := csv.NewReader(strings.NewReader(got.Args[1])).Read()
		if err != nil || len(got.Args) != 2 || len(fields) != 2 {
			t.Fatalf("%q: %v", got.Args, err)
		}
		expect(t, "args", strings.Split(strings.TrimPrefix(fields[1], "device="), ","), want)

		words, err := shell.Fields(got.ShellArgs, func(name string) string { return map[string]string{"HOME": "/expanded"}[name] })
		expect(t, "error", err, nil)
		expect(t, "shell words", words, got.Args)

		var host struct {
			DeviceRequests [1]struct{ DeviceIDs []string }
		}
		expect(t, "error", json.Unmarshal([]byte(got.HostConfigJSON), &host), nil)
		expect(t, "HostConfig", host.DeviceRequests[0].DeviceIDs, want)

		quoted, _ := json.Marshal(want)
		if strings.Contains(strings.ReplaceAll(got.ComposeJSON, "$$", ""), "$") || !strings.Contains(strings.ReplaceAll(got.ComposeJSON, "$$", "$"), string(quoted)) {
			t.Errorf("Compose would not read %s from %s", quoted, got.ComposeJSON)
		}
	})
}

func FuzzAnyInputIsRenderedOrRefusedWithAPath(f *testing.F) {
	f.Add(`{"instance":"n1","cores":[1,2],"memory_bytes":9,"devices":[{"model":"A100","partition":"1g.5gb"},{"class":"NPU","index":2}]}`, `{"shm":"auto","resource_name":"a.b/c"}`)
	f.Add(`{"nodes":["a","b"],"cores":[[1,2],[1]],"gpu_ids_by_node":[[0],[0]]}`, `{"launcher":"pbs_pals","ntasks":3,"gpu_env_var":"V","gpu_device_names":["x"]}`)
	f.Add(`{"nodes":[],"cores":[[1,2]],"gpus":1}`, `{"launcher":"slurm","slurm_version":"20.11.1","max_tasks_per_node":1,"gpus_per_node":1}`)
	f.Fuzz(func(t *testing.T, value, options string) {
		allocation := loosely[api.Allocation](value)
		container, dockerProblems := launch.Docker(allocation, loosely[launch.DockerOptions](options))
		pod, podProblems := launch.Kubernetes(allocation, loosely[launch.KubernetesOptions](options))
		_, mergeProblems := launch.PlacementOf([]api.Allocation{allocation})
		placement := loosely[launch.Placement](value)
		command, launchProblems := launch.Launch(placement, loosely[launch.Options](options))
		for _, p := range slices.Concat(dockerProblems, podProblems, mergeProblems, launchProblems) {
			if p.Field == api.Root || p.Summary == "" || p.Detail == "" {
				t.Errorf("incomplete problem: %#v", p)
			}
		}
		for _, document := range []string{container.Settings().HostConfigJSON, container.Settings().ComposeJSON, pod.Settings().PodSpecJSON} {
			if !json.Valid([]byte(document)) {
				t.Errorf("not JSON: %q", document)
			}
		}
		if len(launchProblems) == 0 {
			if tasks, err := strconv.Atoi(command.Argv[slices.Index(command.Argv, "-n")+1]); err != nil || tasks < 1 || tasks > len(slices.Concat(placement.Cores...)) {
				t.Errorf("%q has no task, or more than there are cores", command.Argv)
			}
		}
	})
}

// loosely reads as much of the JSON as fits T.
func loosely[T any](text string) (value T) {
	_ = json.Unmarshal([]byte(text), &value)
	return value
}
