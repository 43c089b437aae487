package launch_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/gang"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/kubernetes"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/launcher"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/placement"
)

func FuzzAnyInputIsRenderedOrRefusedWithAPath(f *testing.F) {
	f.Add(
		`{"instance":"n1","cores":[1,2],"memory_bytes":9,
			"devices":[{"model":"A100","partition":"1g.5gb"},{"class":"NPU","index":2}]}`,
		`{"shm":"auto","resource_name":"a.b/c"}`)
	f.Add(
		`{"instance":"a b","attributes":{"ip":"::1"},"devices":[{"model":"Inf2","index":2},{"model":"Inf2"}]}`,
		`{"address_attribute":"ip","port":1}`)
	f.Add(
		`{"nodes":["a","b"],"cores":[[1,2],[1]],"gpu_ids_by_node":[[0],[0]]}`,
		`{"launcher":"pbs_pals","ntasks":3,"gpu_env_var":"V","gpu_device_names":["x"]}`)
	f.Add(
		`{"nodes":[],"cores":[[1,2]],"gpus":1}`,
		`{"launcher":"slurm","slurm_version":"20.11.1","max_tasks_per_node":1,"gpus_per_node":1}`)
	f.Fuzz(func(t *testing.T, value, options string) {
		allocation := loosely[api.Allocation](value)
		given := loosely[placement.Placement](value)
		container, dockerProblems := docker.Render(allocation, loosely[docker.Options](options))
		pod, podProblems := kubernetes.Render(allocation, loosely[kubernetes.Options](options))
		_, mergeProblems := placement.Of([]api.Allocation{allocation})
		_, gangProblems := gang.Render([]api.Allocation{allocation}, loosely[gang.Options](options))
		command, launchProblems := launcher.Render(given, loosely[launcher.Options](options))

		for _, p := range slices.Concat(dockerProblems, podProblems, mergeProblems, gangProblems, launchProblems) {
			if p.Field == api.Root || p.Summary == "" || p.Detail == "" {
				t.Errorf("incomplete problem: %#v", p)
			}
		}
		settings := container.Settings()
		for _, document := range []string{settings.HostConfigJSON, settings.ComposeJSON, pod.Settings().PodSpecJSON} {
			if !json.Valid([]byte(document)) {
				t.Errorf("not JSON: %q", document)
			}
		}
		if len(launchProblems) == 0 {
			tasks, err := strconv.Atoi(command.Argv[slices.Index(command.Argv, "-n")+1])
			if err != nil || tasks < 1 || tasks > len(slices.Concat(given.Cores...)) {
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
