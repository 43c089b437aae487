package kubernetes_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/kubernetes"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/launchtest"
)

const sized = launchtest.Sized

func render(t *testing.T, allocation, options string) (kubernetes.Settings, api.Problems) {
	t.Helper()
	a := launchtest.Parse[api.Allocation](t, allocation)
	p, problems := kubernetes.Render(a, launchtest.Parse[kubernetes.Options](t, options))
	return p.Settings(), problems
}

func TestPodHasTheAmountsOfItsAllocationAndSaysNoGPUs(t *testing.T) {
	got, problems := render(t, `'instance': 'n1', 'cpu_millis': 500, 'cpu_limit_millis': 2000,
		'memory_bytes': 1073741824, 'disk_bytes': 10737418240, 'shm_bytes': 134217728`, `'image': 'busybox'`)
	launchtest.ExpectNoProblems(t, problems)
	launchtest.Expect(t, "spec", launchtest.Parse[any](t, got.PodSpecJSON), launchtest.Parse[any](t, `
		'affinity': {'nodeAffinity': {
			'requiredDuringSchedulingIgnoredDuringExecution': {'nodeSelectorTerms': [
				{'matchFields': [{'key': 'metadata.name', 'operator': 'In', 'values': ['n1']}]},
				{'matchExpressions': [{'key': 'kubernetes.io/hostname', 'operator': 'In', 'values': ['n1']}]}]},
			'preferredDuringSchedulingIgnoredDuringExecution': [{'weight': 100,
				'preference': {'matchFields': [{'key': 'metadata.name', 'operator': 'In', 'values': ['n1']}]}}]}},
		'tolerations': [
			{'key': 'nvidia.com/gpu', 'operator': 'Exists', 'effect': 'NoSchedule'},
			{'key': 'amd.com/gpu', 'operator': 'Exists', 'effect': 'NoSchedule'},
			{'key': 'google.com/tpu', 'operator': 'Exists', 'effect': 'NoSchedule'},
			{'key': 'aws.amazon.com/neuron', 'operator': 'Exists', 'effect': 'NoSchedule'},
			{'key': 'habana.ai/gaudi', 'operator': 'Exists', 'effect': 'NoSchedule'}],
		'containers': [{
			'name': 'main', 'image': 'busybox', 'env': [{'name': 'NVIDIA_VISIBLE_DEVICES', 'value': 'void'}],
			'resources': {
				'requests': {'cpu': '500m', 'memory': '1Gi', 'ephemeral-storage': '10Gi'},
				'limits': {'cpu': '2', 'memory': '1Gi', 'ephemeral-storage': '10Gi'}},
			'volumeMounts': [{'name': 'dshm', 'mountPath': '/dev/shm'}]}],
		'volumes': [{'name': 'dshm', 'emptyDir': {'medium': 'Memory', 'sizeLimit': '128Mi'}}]`))
	launchtest.ExpectPhrases(t, got.Warnings, "not pinned")
}

func TestPodAsksForEachKindOfDeviceByItsResource(t *testing.T) {
	const mig = `{'model': 'A100', 'partition': '1g.5gb+me', 'start': 0, 'fraction': 0.125}`
	for _, c := range []struct{ devices, options, limits, warning string }{
		{`{'model': 'H100'}, {'model': 'H100'}`, ``, `'nvidia.com/gpu': '2'`, ""},
		{
			`{'model': 'MI300X'}, {'model': 'Inf2'}, {'model': 'Gaudi1'}`, ``,
			`'amd.com/gpu': '1', 'aws.amazon.com/neuron': '1', 'habana.ai/gaudi': '1'`, "",
		},
		{`{'model': 'V6E', 'partition': '1x1'}`, ``, `'google.com/tpu': '1'`, ""},
		{mig + "," + mig, ``, `'nvidia.com/mig-1g.5gb.me': '2'`, ""},
		{mig, `'mig_strategy': 'single'`, `'nvidia.com/gpu': '1'`, ""},
		{`{'model': 'T4', 'shared': true, 'fraction': 0.25}`, ``, `'nvidia.com/gpu': '1'`, "time-sliced replicas"},
		{
			`{'model': 'T4 shared'}`, `'resource_name': 'nvidia.com/gpu.shared'`,
			`'nvidia.com/gpu.shared': '1'`, "time-sliced replicas",
		},
		{
			`{'fraction': 0.5}`, `'resource_name': 'nvidia.com/gpu.shared'`,
			`'nvidia.com/gpu.shared': '1'`, "in place of a fraction",
		},
		{
			`{'model': 'H100'}, {'class': 'NPU'}`, `'resource_name': 'example.com/npu'`,
			`'nvidia.com/gpu': '1', 'example.com/npu': '1'`, "",
		},
	} {
		got, problems := render(t, sized+`'devices': [`+c.devices+`]`, c.options)
		launchtest.ExpectNoProblems(t, problems)
		want := launchtest.Parse[map[string]string](t, `'cpu': '1', 'memory': '1Gi', `+c.limits)
		launchtest.Expect(t, "limits", got.Limits, want)
		launchtest.Expect(t, "requests", got.Requests, want)
		for _, toleration := range got.Tolerations {
			delete(want, toleration.Key)
		}
		launchtest.Expect(t, "resources without a toleration", want, map[string]string{"cpu": "1", "memory": "1Gi"})
		warnings := []string{"number of cores but picks its own", "number of devices but picks its own"}
		if c.warning != "" {
			warnings = append(warnings, c.warning)
		}
		launchtest.ExpectPhrases(t, got.Warnings, warnings...)
	}
}

func TestTPUPodSelectsTheModelAndTopologyOfItsSlice(t *testing.T) {
	got, problems := render(t, sized+`'devices': [{'model': 'V5P', 'partition': '2x2x2'}]`, ``)
	launchtest.ExpectNoProblems(t, problems)
	launchtest.Expect(t, "node selector", got.NodeSelector, map[string]string{
		"kubernetes.io/hostname":               "n1",
		"cloud.google.com/gke-tpu-accelerator": "tpu-v5p-slice",
		"cloud.google.com/gke-tpu-topology":    "2x2x2",
	})
}

func TestPodOfAnEmptyAllocationWarnsThatNothingConfinesIt(t *testing.T) {
	got, problems := render(t, ``, ``)
	launchtest.ExpectNoProblems(t, problems)
	maps.Copy(got.Limits, got.NodeSelector)
	launchtest.Expect(t, "limits and node selector", got.Limits, map[string]string{})
	launchtest.ExpectPhrases(t, got.Warnings, "any node", "No CPU", "No memory")
}

func TestKubernetesRefusesWhatAPodCannotSay(t *testing.T) {
	for _, c := range []struct{ allocation, options, says string }{
		{`'instance': 'rack 1, $(top)'`, ``, `allocation.instance: "rack 1, $(top)" cannot be the name of a Node`},
		{`'instance': '` + strings.Repeat("n", 254) + `'`, ``, "up to 253"},
		{`'devices': [{'model': 'V6E'}]`, `'tpu_accelerator': 'a b'`, "options.tpu_accelerator: "},
		{`'devices': [{'fraction': 0.5}]`, ``, "would take the parts that others hold"},
		{`'devices': [{'model': 'AppleSilicon'}]`, ``, "APPLE_SILICON has no usual"},
		{`'devices': [{'model': 'MI300X', 'partition': 'cpx'}]`, ``, `"cpx" has no usual`},
		{`'devices': [{'model': 'A100', 'partition': 'a b'}]`, ``, "allocation.devices[0].partition: "},
		{
			`'devices': [{'model': 'H100'}, {'model': 'Inf2'}]`, `'resource_name': 'a.com/b'`,
			"cannot stand for them all",
		},
		{``, `'resource_name': 'cpu'`, "options.resource_name: "},
		{``, `'resource_name': 'kubernetes.io/gpu'`, "options.resource_name: "},
		{``, `'image': 'a\nb'`, "options.image: "},
	} {
		_, problems := render(t, c.allocation, c.options)
		launchtest.ExpectProblem(t, problems, c.says)
	}
}

func TestTPUPodSelectsItsNodesOwnAcceleratorLabelOrWarns(t *testing.T) {
	for _, c := range []struct{ chip, options, label, warning string }{
		{`'model': 'tpu-v4-podslice', 'partition': '2x2x1'`, ``, "tpu-v4-podslice", ""},
		{`'model': 'tpu7x', 'partition': '2x2x1'`, ``, "tpu7x", ""},
		{`'model': 'V5E', 'partition': '4x4'`, ``, "tpu-v5-lite-podslice", ""},
		{`'model': 'V5E', 'partition': '2x2'`, ``, "tpu-v5-lite-podslice", "If this one is a tpu-v5-lite-device"},
		{`'model': 'V5E', 'partition': '2x2'`, `'tpu_accelerator': 'tpu-v5-lite-device'`, "tpu-v5-lite-device", ""},
		{`'model': 'Next', 'partition': '2x2'`, ``, "", "Set the option tpu_accelerator"},
		{`'model': 'V6E'`, ``, "tpu-v6e-slice", "Give the TPU's topology"},
	} {
		got, problems := render(t, sized+`'devices': [{'class': 'TPU', `+c.chip+`}]`, c.options)
		launchtest.ExpectNoProblems(t, problems)
		launchtest.Expect(t, c.chip, got.NodeLabels[catalog.TPUModelLabel], c.label)
		warnings := slices.DeleteFunc([]string{c.warning, "number of cores", "number of devices"},
			func(phrase string) bool { return phrase == "" })
		launchtest.ExpectPhrases(t, got.Warnings, warnings...)
	}
}

func TestPodToleratesTheTaintOfItsClassWhateverItsResourceIsCalled(t *testing.T) {
	for _, c := range []struct{ device, options, keys string }{
		{`'model': 'H100'`, ``, "nvidia.com/gpu"},
		{`'model': 'A100', 'partition': '1g.5gb'`, ``, "nvidia.com/mig-1g.5gb nvidia.com/gpu"},
		{`'fraction': 0.5`, `'resource_name': 'example.com/vgpu'`, "example.com/vgpu nvidia.com/gpu"},
		{`'class': 'NPU'`, `'resource_name': 'example.com/npu'`, "example.com/npu"},
	} {
		got, problems := render(t, sized+`'devices': [{`+c.device+`}]`, c.options)
		launchtest.ExpectNoProblems(t, problems)
		var keys []string
		for _, toleration := range got.Tolerations {
			keys = append(keys, toleration.Key)
		}
		launchtest.Expect(t, c.device, keys, strings.Fields(c.keys))
	}
}

func TestPodMatchesItsNodeOnlyInWaysThatTheAPIServerAccepts(t *testing.T) {
	for instance, absent := range map[string]string{
		strings.Repeat("n", 64): "matchExpressions",
		"GPU_01":                "matchFields",
	} {
		got, problems := render(t, `'instance': '`+instance+`'`, ``)
		launchtest.ExpectNoProblems(t, problems)
		if !strings.Contains(got.PodSpecJSON, instance) || strings.Contains(got.PodSpecJSON, absent) {
			t.Errorf("want %s without %s in %s", instance, absent, got.PodSpecJSON)
		}
		launchtest.Expect(t, "hostname label", got.NodeSelector["kubernetes.io/hostname"], instance)
	}
}
