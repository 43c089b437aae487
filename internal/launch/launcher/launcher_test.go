package launcher_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/launcher"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/placement"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/launchtest"
)

const (
	oneNode    = `'nodes': ['n1'], 'cores': [[0, 1, 2, 3]]`
	twoNodes   = `'nodes': ['n1', 'n2'], 'cores': [[0], [0]], `
	threeNodes = `'nodes': ['n1', 'n2', 'n3'], 'cores': [[0, 1, 2], [0, 1], [0, 1]]`
	slurm      = `'launcher': 'slurm'`
	oldSlurm   = slurm + `, 'slurm_version': '19.05.8'`
	pals       = `'launcher': 'pbs_pals', 'gpu_env_var': 'V'`
	single     = `'launcher': 'single_node'`
	picks      = "picks its own"
	unset      = "env -u SLURM_GPUS_PER_NODE -u SLURM_GPUS_PER_TASK -u SLURM_GPUS_PER_SOCKET " +
		"-u SLURM_NTASKS_PER_GPU -u SLURM_TRES_PER_TASK "
)

func render(t *testing.T, given, options string) (launcher.Command, api.Problems) {
	t.Helper()
	p := launchtest.Parse[placement.Placement](t, given)
	return launcher.Render(p, launchtest.Parse[launcher.Options](t, options))
}

func TestLaunchWarnsOfWhatItsLauncherWillNotEnforce(t *testing.T) {
	for name, c := range map[string]struct {
		placement, options, argv string
		warnings                 []string
	}{
		"as many tasks as fit": {
			oneNode, slurm + `, 'cpus_per_task': 2`,
			unset + "srun -c 2 -N 1 -n 2 -w n1 --exact --mem=0 --gres=none", []string{picks},
		},
		"up to the cap": {
			oneNode, slurm + `, 'max_tasks_per_node': 3`,
			unset + "srun -c 1 -N 1 -n 3 -w n1 --exact --mem=0 --gres=none", []string{picks},
		},
		"before --exact": {
			oneNode, slurm + `, 'slurm_version': '20.11.2'`,
			unset + "srun -c 1 -N 1 -n 4 -w n1 --mem=0 --gres=none", []string{picks},
		},
		"version as printed": {
			oneNode, slurm + `, 'slurm_version': 'slurm-wlm 20.11.4\n'`,
			unset + "srun -c 1 -N 1 -n 4 -w n1 --exact --mem=0 --gres=none", []string{picks},
		},
		"unused option": {
			oneNode, slurm + `, 'gpu_env_var': 'V'`,
			unset + "srun -c 1 -N 1 -n 4 -w n1 --exact --mem=0 --gres=none",
			[]string{"gpu_env_var has no effect", picks},
		},
		"empty option": {
			oneNode, slurm + `, 'gpu_device_names': []`,
			unset + "srun -c 1 -N 1 -n 4 -w n1 --exact --mem=0 --gres=none", []string{picks},
		},
		"no nodes": {
			`'cores': [[0, 1, 2]]`, slurm + `, 'ntasks': 3, 'max_tasks_per_node': 2`,
			unset + "srun -c 1 -N 2 -n 3 --exact --mem=0 --gres=none", []string{"names no node", picks},
		},
		"idle node": {
			threeNodes, slurm + `, 'ntasks': 1`,
			unset + "srun -c 1 -N 1 -n 1 -w n1 --exact --mem=0 --gres=none",
			[]string{"nothing runs on n2 and n3", picks},
		},
		"GPUs on two nodes": {
			twoNodes + `'gpu_ids_by_node': [[0], [1, 2]]`, slurm,
			unset + "srun -c 1 -n 2 -m arbitrary -w n1,n2 --exact --mem=0 --gpus=3",
			[]string{picks, "divides it among the nodes"},
		},
		"old and uneven": {
			threeNodes, oldSlurm + `, 'ntasks': 7`,
			"srun -c 1 -N 3 -n 7 -w n1,n2,n3 --cpu-bind=mask_cpu:0x1,0x2,0x4",
			[]string{"cannot hide GPUs", "do not divide evenly"},
		},
		"PALS uneven": {
			threeNodes, pals + `, 'ntasks': 7`,
			"mpiexec -n 7 --ppn 3 --depth 1 --hosts n1,n2,n3 --cpu-bind list:0:1:2 --env V=",
			[]string{"may run 3 on each"},
		},
		"PALS one short": {
			threeNodes, pals + `, 'ntasks': 5`,
			"mpiexec -n 5 --ppn 2 --depth 1 --hosts n1,n2,n3 --cpu-bind list:0:1 --env V=", nil,
		},
		"PALS by node": {
			twoNodes + `'gpu_ids_by_node': [[1, 0], [0, 1]]`, pals,
			"mpiexec -n 2 --ppn 1 --depth 1 --hosts n1,n2 --cpu-bind list:0 --env V=1,0", nil,
		},
		"PALS flat ids": {
			twoNodes + `'gpus': 2, 'gpu_ids': [0, 1]`, pals,
			"mpiexec -n 2 --ppn 1 --depth 1 --hosts n1,n2 --cpu-bind list:0 --env V=0,1",
			[]string{"exposed on each"},
		},
		"empty Level Zero mask": {
			`'cores': [[0]]`, pals + `, 'gpu_env_var': 'ZE_AFFINITY_MASK'`,
			"mpiexec -n 1 --ppn 1 --depth 1 --cpu-bind list:0 --env ZE_AFFINITY_MASK=",
			[]string{"names no node", "may show every GPU"},
		},
		"single node": {
			oneNode, single,
			"taskset -c 0-3 mpirun --bind-to none --host localhost:4 -n 4", []string{"stay visible"},
		},
		"single node with GPUs": {
			oneNode + `, 'gpus': 1, 'gpu_ids': [1]`,
			single + `, 'gpu_env_var': 'V', 'gpu_device_names': ['a', '$(b)\"']`,
			`env V=$(b)" taskset -c 0-3 mpirun --bind-to none --host localhost:4 -n 4`, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, problems := render(t, c.placement, c.options)
			launchtest.ExpectNoProblems(t, problems)
			launchtest.Expect(t, "argv", got.Argv, strings.Fields(c.argv))
			launchtest.ExpectPhrases(t, got.Warnings, c.warnings...)
		})
	}
}

func TestLaunchThatWouldRunUnconfinedIsRefused(t *testing.T) {
	const gpu = oneNode + `, 'gpus': 1, 'gpu_ids': [2]`
	for _, c := range []struct{ placement, options, says string }{
		{gpu, `'launcher': 'pbs_pals'`, "Set the option gpu_env_var"},
		{gpu, single, "Set the option gpu_env_var"},
		{gpu, oldSlurm, "cannot keep a step to some of the job's GPUs"},
		{oneNode + `, 'gpus': 1`, pals, "a guess could take those of another launch"},
		{gpu, slurm + `, 'gpus_per_node': 2`, "The GPU id 2 does not exist on a node with 2 GPUs"},
		{twoNodes + `'gpu_ids_by_node': [[0], [4]]`, slurm + `, 'gpus_per_node': 4`, "The GPU id 4 does not exist"},
		{twoNodes + `'gpus': 1, 'gpu_ids': [4]`, slurm + `, 'gpus_per_node': 4`, "The GPU id 4 does not exist"},
		{gpu, pals + `, 'gpus_per_node': 2`, "does not exist on a node with 2 GPUs"},
		{gpu, pals + `, 'gpu_device_names': ['a']`, "does not exist on a node with 1 GPU"},
		{gpu, pals + `, 'gpu_device_names': ['a', 'b', 'c,d']`, "has a comma"},
		{gpu, pals + `, 'gpu_device_names': ['a', 'b', 'a']`, "two ids would mean one GPU"},
		{gpu, pals + `, 'gpu_env_var': 'A=B'`, "not the name of an environment variable"},
		{twoNodes + `'gpu_ids_by_node': [[0], [1]]`, pals, "n1 has [0] and n2 has [1]"},
		{twoNodes + `'gpu_ids_by_node': [[0], []]`, pals, "n1 has [0] and n2 has []"},
		{twoNodes + `'gpu_ids_by_node': [[0], [0]]`, slurm + `, 'ntasks': 1`, "Raise ntasks to 2"},
		{twoNodes + `'gpus': 9`, slurm + `, 'gpus_per_node': 4`, "9 GPUs do not fit on 2 nodes"},
		{`'cores': [[0, 1]]`, single + `, 'ntasks': 2, 'max_tasks_per_node': 1`, "max_tasks_per_node is 1"},
		{oneNode, slurm + `, 'slurm_version': '20'`, "not a Slurm version"},
		{oneNode, slurm + `, 'cpus_per_task': -1`, "cpus_per_task is -1"},
		{oneNode, slurm + `, 'cpus_per_task': 5`, "too few for 1 task of 5 cores"},
		{oneNode, slurm + `, 'ntasks': 4294967296, 'cpus_per_task': 4294967296`, "too few"},
		{oneNode, `'launcher': 'pbspals'`, `Did you mean "pbs_pals"?`},
	} {
		_, problems := render(t, c.placement, c.options)
		launchtest.ExpectProblem(t, problems, c.says)
	}
}
