package launch_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

func kubernetes(t *testing.T, allocation, options string) (launch.KubernetesSettings, api.Problems) {
	t.Helper()
	p, problems := launch.Kubernetes(parse[api.Allocation](t, allocation), parse[launch.KubernetesOptions](t, options))
	return p.Settings(), problems
}

func TestPodHasTheAmountsOfItsAllocationAndSaysNoGPUs(t *testing.T) {
	got, problems := kubernetes(t, `'instance': 'n1', 'cpu_millis': 500, 'cpu_limit_millis': 2000, 'memory_bytes': 1073741824,
		'disk_bytes': 10737418240, 'shm_bytes': 134217728`, `'image': 'busybox'`)
	expectNoProblems(t, problems)
	expect(t, "spec", parse[any](t, got.PodSpecJSON), parse[any](t, `
		'nodeSelector': {'kubernetes.io/hostname': 'n1'},
		'containers': [{
			'name': 'main', 'image': 'busybox', 'env': [{'name': 'NVIDIA_VISIBLE_DEVICES', 'value': 'void'}],
			'resources': {
				'requests': {'cpu': '500m', 'memory': '1Gi', 'ephemeral-storage': '10Gi'},
				'limits': {'cpu': '2', 'memory': '1Gi', 'ephemeral-storage': '10Gi'}},
			'volumeMounts': [{'name': 'dshm', 'mountPath': '/dev/shm'}]}],
		'volumes': [{'name': 'dshm', 'emptyDir': {'medium': 'Memory', 'sizeLimit': '128Mi'}}]`))
	expectPhrases(t, got.Warnings, "not pinned")
}

func TestPodAsksForEachKindOfDeviceByItsResource(t *testing.T) {
	const mig = `{'model': 'A100', 'partition': '1g.5gb+me', 'start': 0, 'fraction': 0.125}`
	for _, c := range []struct{ devices, options, limits, warning string }{
		{`{'model': 'H100'}, {'model': 'H100'}`, ``, `'nvidia.com/gpu': '2'`, ""},
		{`{'model': 'MI300X'}, {'model': 'Inf2'}, {'model': 'Gaudi1'}`, ``, `'amd.com/gpu': '1', 'aws.amazon.com/neuron': '1', 'habana.ai/gaudi': '1'`, ""},
		{`{'model': 'V6E', 'partition': '1x1'}`, ``, `'google.com/tpu': '1'`, ""},
		{mig + "," + mig, ``, `'nvidia.com/mig-1g.5gb.me': '2'`, ""},
		{mig, `'mig_strategy': 'single'`, `'nvidia.com/gpu': '1'`, ""},
		{`{'model': 'T4', 'shared': true, 'fraction': 0.25}`, ``, `'nvidia.com/gpu': '1'`, "time-sliced replicas"},
		{`{'model': 'T4 shared'}`, `'resource_name': 'nvidia.com/gpu.shared'`, `'nvidia.com/gpu.shared': '1'`, "time-sliced replicas"},
		{`{'fraction': 0.5}`, `'resource_name': 'nvidia.com/gpu.shared'`, `'nvidia.com/gpu.shared': '1'`, "in place of a fraction"},
		{`{'model': 'H100'}, {'class': 'NPU'}`, `'resource_name': 'example.com/npu'`, `'nvidia.com/gpu': '1', 'example.com/npu': '1'`, ""},
	} {
		got, problems := kubernetes(t, sized+`'devices': [`+c.devices+`]`, c.options)
		expectNoProblems(t, problems)
		want := parse[map[string]string](t, `'cpu': '1', 'memory': '1Gi', `+c.limits)
		expect(t, "limits", got.Limits, want)
		expect(t, "requests", got.Requests, want)
		for _, toleration := range got.Tolerations {
			delete(want, toleration.Key)
		}
		expect(t, "resources without a toleration", want, map[string]string{"cpu": "1", "memory": "1Gi"})
		warnings := []string{"number of cores but picks its own", "number of devices but picks its own"}
		if c.warning != "" {
			warnings = append(warnings, c.warning)
		}
		expectPhrases(t, got.Warnings, warnings...)
	}
}

func TestTPUPodSelectsTheModelAndTopologyOfItsSlice(t *testing.T) {
	got, problems := kubernetes(t, sized+`'devices': [{'model': 'V5P', 'partition': '2x2x2'}]`, ``)
	expectNoProblems(t, problems)
	expect(t, "node selector", got.NodeSelector, map[string]string{
		"kubernetes.io/hostname": "n1", "cloud.google.com/gke-tpu-accelerator": "tpu-v5p-slice", "cloud.google.com/gke-tpu-topology": "2x2x2",
	})
}

func TestPodOfAnEmptyAllocationWarnsThatNothingConfinesIt(t *testing.T) {
	got, problems := kubernetes(t, ``, ``)
	expectNoProblems(t, problems)
	maps.Copy(got.Limits, got.NodeSelector)
	expect(t, "limits and node selector", got.Limits, map[string]string{})
	expectPhrases(t, got.Warnings, "any node", "No CPU", "No memory")
}

func TestKubernetesRefusesWhatAPodCannotSay(t *testing.T) {
	for _, c := range []struct{ allocation, options, says string }{
		{`'instance': 'rack 1, $(top)'`, ``, `allocation.instance: "rack 1, $(top)" cannot be the value`},
		{`'instance': '` + strings.Repeat("n", 64) + `'`, ``, "up to 63"},
		{`'devices': [{'fraction': 0.5}]`, ``, "would take the parts that others hold"},
		{`'devices': [{'model': 'AppleSilicon'}]`, ``, "APPLE_SILICON has no usual"},
		{`'devices': [{'model': 'MI300X', 'partition': 'cpx'}]`, ``, `"cpx" has no usual`},
		{`'devices': [{'model': 'A100', 'partition': 'a b'}]`, ``, "allocation.devices[0].partition: "},
		{`'devices': [{'model': 'H100'}, {'model': 'Inf2'}]`, `'resource_name': 'a.com/b'`, "cannot stand for them all"},
		{``, `'resource_name': 'cpu'`, "options.resource_name: "},
		{``, `'resource_name': 'kubernetes.io/gpu'`, "options.resource_name: "},
		{``, `'image': 'a\nb'`, "options.image: "},
	} {
		_, problems := kubernetes(t, c.allocation, c.options)
		expectProblem(t, problems, c.says)
	}
}
