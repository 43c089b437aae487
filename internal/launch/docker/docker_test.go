package docker_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/launchtest"
)

const (
	sized     = launchtest.Sized
	sizedArgs = "--cpuset-cpus 4 --cpus 1 --memory 1024m --memory-swap 1024m "
	noGPUArgs = "--env NVIDIA_VISIBLE_DEVICES=void"
)

func render(t *testing.T, allocation, options string) (docker.Settings, api.Problems) {
	t.Helper()
	a := launchtest.Parse[api.Allocation](t, allocation)
	c, problems := docker.Render(a, launchtest.Parse[docker.Options](t, options))
	return c.Settings(), problems
}

func TestDockerRendersWhatWasGrantedAndWarnsOfTheRest(t *testing.T) {
	const mig = `'devices': [{'model': 'A100', 'index': 1, 'uuid': 'GPU-a',
		'partition': '1g.5gb', 'start': 6, 'fraction': 0.125}]`
	for name, c := range map[string]struct {
		allocation, options, args string
		warnings                  []string
	}{
		"nothing": {``, ``, noGPUArgs, []string{"No CPU", "No memory"}},
		"exclusive cores": {
			`'cpu_millis': 4000, 'cores': [8, 1, 0, 2], 'memory_bytes': 500000000`, ``,
			"--cpuset-cpus 0-2,8 --cpus 4 --memory 500000000 --memory-swap 500000000 " + noGPUArgs, nil,
		},
		"limits": {
			`'cpu_millis': 500, 'cpu_limit_millis': 1500, 'memory_bytes': 1073741824, 'memory_limit_bytes': 2147483648`,
			``,
			"--cpus 1.5 --cpu-shares 512 --memory 2048m --memory-swap 2048m --memory-reservation 1024m " + noGPUArgs,
			[]string{"not pinned"},
		},
		"limits of 0": {sized + `'cpu_limit_millis': 0, 'memory_limit_bytes': 0`, ``, sizedArgs + noGPUArgs, nil},
		"below Docker's least": {
			`'cpu_millis': 1, 'memory_bytes': 1024`, ``,
			"--cpus 0.01 --cpu-shares 2 --memory 6m --memory-swap 6m " + noGPUArgs,
			[]string{"not pinned", "instead of 1m", "instead of 1Ki"},
		},
		"disk": {
			sized + `'disk_bytes': 1024`, ``,
			sizedArgs + noGPUArgs, []string{"--storage-opt size=1024"},
		},
		"granted shm": {
			sized + `'shm_bytes': 2147483648`, ``,
			sizedArgs + noGPUArgs + " --shm-size 2048m", []string{"at most 1Gi of the 2Gi"},
		},
		"shm option": {
			sized + `'shm_bytes': 2147483648`, `'shm': '64Mi'`,
			sizedArgs + noGPUArgs + " --shm-size 64m", nil,
		},
		"shm without a unit": {
			sized + `'type': ''`, `'shm': '128'`,
			sizedArgs + noGPUArgs + " --shm-size 128", []string{`only 128 bytes`},
		},
		"automatic shm": {
			sized + `'shm_bytes': 1`, `'shm': 'auto'`,
			sizedArgs + noGPUArgs + " --shm-size 1024m", nil,
		},
		"ulimits": {
			sized + `'type': ''`, `'ulimits': {'stack': 8, 'memlock': -1}`,
			sizedArgs + noGPUArgs + " --ulimit memlock=-1:-1 --ulimit stack=8:8", nil,
		},
		"cards": {
			sized + `'devices': [{'index': 1}, {'index': 0}, {'index': 2, 'uuid': 'GPU-c'}]`, ``,
			sizedArgs + `--gpus driver=nvidia,"device=1,0,GPU-c"`, nil,
		},
		"CDI": {
			sized + `'devices': [{'index': 1}]`, `'driver': 'cdi'`,
			sizedArgs + `--gpus driver=cdi,"device=nvidia.com/gpu=1" ` + noGPUArgs, nil,
		},
		"MIG": {
			sized + mig, `'partition_uuids': {'1/1g.5gb/6': 'MIG-x', '1/1g.5gb/5': 'MIG-y'}`,
			sizedArgs + `--gpus driver=nvidia,"device=MIG-x"`, nil,
		},
		"MIG's own UUID": {
			sized + `'devices': [{'uuid': 'MIG-x', 'partition': '1g.5gb'}]`, ``,
			sizedArgs + `--gpus driver=nvidia,"device=MIG-x"`, nil,
		},
		"share": {
			sized + `'devices': [{'model': 'T4', 'index': 2, 'shared': true}]`, ``,
			sizedArgs + `--gpus driver=nvidia,"device=2"`, []string{"only a part"},
		},
		"parts of a card": {
			sized + `'devices': [{'fraction': 0.5}, {'fraction': 0.25}]`, ``,
			sizedArgs + `--gpus driver=nvidia,"device=0"`, []string{"only a part"},
		},
		"fixed partition": {
			sized + `'devices': [{'class': 'GPU', 'model': 'X', 'partition': 'half'}]`, ``,
			sizedArgs + `--gpus driver=nvidia,"device=0"`, []string{`not know the partition "half"`},
		},
		"AMD's driver for NVIDIA": {
			sized + `'devices': [{'index': 1}]`, `'driver': 'amd'`,
			sizedArgs + `--gpus driver=amd,"device=1" ` + noGPUArgs, []string{"will not start"},
		},
		"AMD": {
			sized + `'devices': [{'model': 'MI300X', 'index': 3, 'uuid': 'u'}]`, ``,
			sizedArgs + `--gpus driver=amd,"device=3" --runtime amd ` + noGPUArgs, nil,
		},
		"AMD by CDI": {
			sized + `'devices': [{'model': 'MI300X', 'index': 3}]`, `'driver': 'cdi'`,
			sizedArgs + `--gpus driver=cdi,"device=amd.com/gpu=3" ` + noGPUArgs, nil,
		},
		"Neuron with a gap": {
			sized + `'devices': [{'model': 'Inf2'}, {'model': 'Inf2', 'index': 2}]`, ``,
			sizedArgs + "--device /dev/neuron0 --device /dev/neuron2 " + noGPUArgs,
			[]string{"chips 0,2 are not consecutive"},
		},
		"Neuron": {
			sized + `'devices': [{'model': 'Inf2', 'index': 3}]`, `'driver': 'x'`,
			sizedArgs + "--device /dev/neuron3 " + noGPUArgs, []string{"driver has no effect"},
		},
		"Gaudi": {
			sized + `'devices': [{'model': 'Gaudi1', 'index': 3}]`, ``,
			sizedArgs + "--runtime habana " + noGPUArgs + " --env HABANA_VISIBLE_MODULES=3", nil,
		},
		"Ascend": {
			sized + `'devices': [{'class': 'NPU', 'model': 'Ascend910B4'}]`, ``,
			sizedArgs + "--runtime ascend " + noGPUArgs + " --env ASCEND_VISIBLE_DEVICES=0", nil,
		},
		"other NPU": {
			sized + `'devices': [{'class': 'NPU', 'model': 'X'}]`, ``,
			sizedArgs + noGPUArgs, []string{"gets none"},
		},
		"NPU and driver": {
			sized + `'devices': [{'class': 'NPU', 'model': 'X'}]`, `'driver': 'x'`,
			sizedArgs + `--gpus driver=x,"device=0" ` + noGPUArgs, nil,
		},
		"TPU": {
			sized + `'devices': [{'model': 'V6E', 'partition': '2x2'},
				{'model': 'V6E', 'index': 1, 'partition': '2x2'}]`,
			``,
			sizedArgs + noGPUArgs + " --env TPU_VISIBLE_CHIPS=0,1", []string{"no driver for TPUs"},
		},
		"Apple": {
			sized + `'devices': [{'model': 'AppleSilicon'}]`, ``,
			sizedArgs + noGPUArgs, []string{"cannot reach"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, problems := render(t, c.allocation, c.options)
			launchtest.ExpectNoProblems(t, problems)
			launchtest.Expect(t, "args", got.Args, strings.Fields(c.args))
			launchtest.ExpectPhrases(t, got.Warnings, c.warnings...)
		})
	}
}

func TestDockerRoundsMemoryDownAndSharedMemoryUpToAMebibyte(t *testing.T) {
	got, problems := render(t, `'memory_bytes': 500000000, 'memory_limit_bytes': 1000000000, 'shm_bytes': 1048577`, ``)
	launchtest.ExpectNoProblems(t, problems)
	sizes := []int64{got.MemoryReservationMiB, got.MemoryMiB, got.ShmMiB}
	launchtest.Expect(t, "MiB", sizes, []int64{476, 953, 2})
}

func TestDockerRefusesWhatCouldExposeOtherHardware(t *testing.T) {
	const mig = `'devices': [{'model': 'A100', 'uuid': 'GPU-a', 'partition': '1g.5gb', 'start': 4}]`
	for _, c := range []struct{ allocation, options, says string }{
		{mig, ``, `partition_uuids = { "0/1g.5gb/4" = "MIG-..." }`},
		{mig, `'partition_uuids': {'0/3g.20gb/4': 'MIG-larger'}`, `Docker needs the UUID of the "1g.5gb" partition`},
		{`'devices': [{'partition': '1g.5gb'}]`, ``, "Docker needs the UUID"},
		{mig, `'partition_uuids': {'0/1g.5gb/4': 'GPU-a'}`, "could expose a whole card"},
		{mig, `'partition_uuids': {'0/1g.5gb/4': 'MIG-a,0'}`, "has a comma"},
		{mig, `'partition_uuids': {'0/1g.5gb/4': 'MIG-a', '0/1g.5gb/5': 'MIG-a'}`, "is also given for"},
		{``, `'partition_uuids': {'0:4': 'MIG-a'}`, "does not name a partition"},
		{`'devices': [{'uuid': 'ALL'}]`, ``, "every card or none"},
		{`'devices': [{'uuid': '7'}]`, ``, "index of some other card"},
		{`'devices': [{'uuid': 'GPU-a,1'}]`, ``, `allocation.devices[0].uuid: The UUID "GPU-a,1" has a comma`},
		{`'devices': [{'uuid': 'GPU-a\nb'}]`, ``, "not printable"},
		{`'devices': [{}, {}]`, ``, "Two devices are both"},
		{`'devices': [{'model': 'Gaudi1'}, {'class': 'NPU', 'model': 'Ascend310'}]`, ``, "a container has one"},
		{
			`'devices': [{'model': 'MI300X'}]`, `'driver': 'nvidia'`,
			"options.driver: The driver nvidia would expose its vendor's cards",
		},
		{`'devices': [{'class': 'NPU', 'model': 'Ascend310'}]`, `'driver': 'nvidia'`, "devices of the class NPU"},
		{`'devices': [{'class': 'NPU', 'model': 'X'}]`, `'driver': 'amd'`, "devices of the class NPU"},
		{``, `'driver': 'nvidia,count=all'`, "options.driver: "},
	} {
		_, problems := render(t, c.allocation, c.options)
		launchtest.ExpectProblem(t, problems, c.says)
	}
}

func TestAnAllocationWrittenByHandIsChecked(t *testing.T) {
	for _, c := range []struct{ allocation, options, says string }{
		{`'memory_bytes': -1`, ``, "allocation.memory_bytes: The amount is -1"},
		{`'cpu_millis': 2000, 'cpu_limit_millis': 1000`, ``, "below the 2000 of cpu_millis"},
		{`'cpu_millis': 9223372036854775807`, ``, "limit of 4,096 cores"},
		{`'cores': [1, 1]`, ``, "allocation.cores[1]: The core 1 is listed twice"},
		{`'devices': [{'model': 'h100'}]`, ``, `Did you mean "H100"?`},
		{`'devices': [{'class': 'gpu'}]`, ``, `Did you mean "GPU"?`},
		{`'devices': [{'index': -1}]`, ``, "The card index is -1"},
		{`'devices': [{'fraction': 2}]`, ``, "The fraction is 2"},
		{``, `'shm': 'auto'`, "has no memory"},
		{``, `'ulimits': {'nofiles': 1}`, `Did you mean "nofile"?`},
	} {
		_, problems := render(t, c.allocation, c.options)
		launchtest.ExpectProblem(t, problems, c.says)
	}
}

// The consumer tests check these spellings against kreuzwerker/docker itself.
func TestCPUsIsNullOrSpelledAsDockerContainerReadsItBack(t *testing.T) {
	for allocation, want := range map[string]string{
		``:                                    "",
		`'cores': [0, 1]`:                     "",
		`'cores': [0, 1], 'cpu_millis': 1000`: "1.0",
		`'cpu_millis': 500`:                   "0.5",
		`'cpu_millis': 1250`:                  "1.25",
		`'cpu_millis': 8000`:                  "8.0",
		`'cpu_millis': 10000`:                 "10.",
		`'cpu_millis': 10500`:                 "10.5",
		`'cpu_millis': 50`:                    "0.050000001",
	} {
		got, problems := render(t, allocation, ``)
		launchtest.ExpectNoProblems(t, problems)
		launchtest.Expect(t, allocation, got.CPUs, want)
	}
}
