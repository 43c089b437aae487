package discover_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type pairs = map[string]string

const (
	gpuResource  = "nvidia.com/gpu"
	productLabel = "nvidia.com/gpu.product"
	countLabel   = "nvidia.com/gpu.count"
	hamiRegister = "hami.io/node-nvidia-register"
)

// kubernetesNode is a Node named "a".
type kubernetesNode struct{ labels, annotations, allocatable pairs }

func (n kubernetesNode) String() string {
	object := func(p pairs) []byte {
		text, _ := json.Marshal(p) // A map of strings always has a JSON form.
		return text
	}
	return fmt.Sprintf(
		`{"kind": "Node", "metadata": {"name": "a", "labels": %s, "annotations": %s}, "status": {"allocatable": %s}}`,
		object(n.labels), object(n.annotations), object(n.allocatable))
}

func offering(units string, labels pairs) string {
	return kubernetesNode{labels: labels, allocatable: pairs{gpuResource: units}}.String()
}

func TestSharesAreNeverCountedAsCards(t *testing.T) {
	const askForCount = "Give the node the label nvidia.com/gpu.count"
	const a100 = "NVIDIA-A100-SXM4-40GB"
	resources := func(labels, allocatable pairs) string {
		return kubernetesNode{labels: labels, allocatable: allocatable}.String()
	}
	expectReadings(t, map[string]reading{
		"by product": {
			input: offering("8", pairs{productLabel: "Tesla-T4-SHARED"}), instances: "a", note: askForCount,
		},
		"by strategy": {input: offering("8", pairs{"nvidia.com/gpu.sharing-strategy": "mps"}), instances: "a"},
		"on GKE": {
			input: offering("8", pairs{"cloud.google.com/gke-gpu-sharing-strategy": "time-sharing"}), instances: "a",
		},
		"by their number": {input: offering("128", nil), instances: "a", note: askForCount},
		"AMD, by number": {
			input: resources(nil, pairs{"amd.com/gpu": "64"}), instances: "a", note: "AMD's partitions",
		},
		"HAMi's resources": {
			input: resources(nil, pairs{gpuResource: "10", "nvidia.com/gpumem": "15360"}), instances: "a",
		},
		"once counted": {
			input:     resources(pairs{countLabel: "3"}, pairs{gpuResource + ".shared": "12"}),
			instances: "a | 3 UNKNOWN class=GPU shares=4",
		},
		"counted by a cloud": {
			input:     offering("8", pairs{productLabel: "Tesla-T4", "karpenter.k8s.aws/instance-gpu-count": "1"}),
			instances: "a | 1 T4",
		},
		"beside whole cards": {
			input:     resources(nil, pairs{gpuResource: "2", gpuResource + ".shared": "12"}),
			instances: "a | 2 UNKNOWN class=GPU", note: askForCount,
		},
		"shared partitions": {
			input:     resources(pairs{productLabel: a100}, pairs{"nvidia.com/mig-1g.5gb.shared": "28"}),
			instances: "a", note: "nvidia.com/mig-1g.5gb.count",
		},
		"shared partitions, single": {
			input:     offering("28", pairs{productLabel: a100 + "-MIG-1g.5gb-SHARED", countLabel: "7"}),
			instances: "a | 1 A100 mig=true",
		},
		"stale whole cards": {
			input: resources(
				pairs{productLabel: a100, countLabel: "4"}, pairs{gpuResource: "4", "nvidia.com/mig-3g.20gb": "4"},
			),
			instances: "a | 2 A100 | 2 A100 mig=true",
		},
		"stale partitions": {
			input:     resources(pairs{productLabel: a100, countLabel: "1"}, pairs{"nvidia.com/mig-7g.40gb": "2"}),
			instances: "a | 1 A100 mig=true",
		},
		"memory in bytes tells the size": {
			input:     offering("1", pairs{productLabel: "A100", "nvidia.com/gpu.memory": "85899345920"}),
			instances: "a | 1 A100_80G",
		},
	})
}

func TestHAMisAnnotationGivesTheCards(t *testing.T) {
	node := func(units, key, annotation string) string {
		return kubernetesNode{annotations: pairs{key: annotation}, allocatable: pairs{gpuResource: units}}.String()
	}
	const old = "GPU-a,16,23034,100,NVIDIA-NVIDIA L4,0,true:GPU-b,16,23034,100,NVIDIA-NVIDIA L4,1,true:"
	const both = "a | 2 L4 shares=16 uuids=[GPU-a GPU-b]"
	expectReadings(t, map[string]reading{
		"colons":    {input: node("32", hamiRegister, old), instances: both},
		"first key": {input: node("32", "4pd.io/node-nvidia-register", old), instances: both},
		"JSON": {
			input: node("32", hamiRegister, `[{"id": "GPU-a", "count": 16, "type": "NVIDIA L4", "health": true},
				{"id": "GPU-b", "index": 1, "count": 16, "type": "NVIDIA L4", "health": true}]`),
			instances: both,
		},
		"unhealthy": {
			input:     node("16", hamiRegister, strings.Replace(old, "1,true", "1,false", 1)),
			instances: "a | 2 L4 shares=16 drained=[1] uuids=[GPU-a GPU-b]",
		},
		"with an index": {
			input:     node("4", hamiRegister, "GPU-a,4,15360,100,NVIDIA-Tesla T4,0,true,3,hami-core:"),
			instances: "a | 1 T4 shares=4 indices=[3] uuids=[GPU-a]",
		},
		"left behind": {input: node("2", hamiRegister, old), instances: "a | 2 UNKNOWN class=GPU"},
		"damaged":     {input: node("32", hamiRegister, "GPU-a,16"), refusal: `"GPU-a,16" has too few fields`},
	})
}

// asYAML rewrites JSON in the block style, with sorted keys, in which kubectl prints YAML.
func asYAML(t *testing.T, text string) string {
	t.Helper()
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	converted, err := yaml.Marshal(document)
	if err != nil {
		t.Fatal(err)
	}
	return string(converted)
}

func TestKubernetesYAMLGivesTheSameFleetAsJSON(t *testing.T) {
	nodes := fixture(t, "nodes.json")
	expectInstances(t, mustRead(t, options{}, asYAML(t, nodes)), describe(mustRead(t, options{}, nodes).Instances)...)

	const one = "apiVersion: v1\nkind: Node\nmetadata:\n  name: %s\nstatus:\n  allocatable:\n    cpu: 4\n"
	expectReadings(t, map[string]reading{
		"documents": {input: fmt.Sprintf("---\n"+one+"---\n"+one+"---\n", "a", "b"), instances: "a cpu=4\nb cpu=4"},
		"cut short": {input: "apiVersion: v1\nitems:\n- kind: Node\n  metadata:\n    name: a\n", refusal: "cut short"},
		"damaged":   {input: "$ kubectl\n" + fmt.Sprintf(one, "a: b"), refusal: "line 5"},
		"a pod":     {input: "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n", refusal: `"p" is a "Pod"`},
	})
}

func TestResourceSlicesGiveCardsTheirUUIDs(t *testing.T) {
	slices := fixture(t, "resourceslices.yaml")
	const cards = " | 2 A100 uuids=[GPU-000000c0 GPU-000000c1] | 1 A100 mig=true uuids=[GPU-000000c2]"
	node := func(gpus, count string) string {
		allocatable := pairs{"cpu": "8", gpuResource: gpus}
		return kubernetesNode{labels: pairs{countLabel: count}, allocatable: allocatable}.String()
	}
	alone := mustRead(t, options{}, slices)
	expectInstances(t, alone, "a"+cards)
	expectNotes(t, alone, `the driver "compute-domain.nvidia.com" are left out`, "tell nothing of cores")

	expectInstances(t, mustRead(t, options{}, node("0", "3"), slices), "a cpu=8"+cards)
	expectInstances(t, mustRead(t, options{}, slices, node("2", "3")), "a cpu=8"+cards)
	expectInstances(t, mustRead(t, options{}, slices+"---\n"+asYAML(t, node("2", "3"))), "a cpu=8"+cards)

	const beta = `{"kind": "ResourceSlice", "metadata": {}, "spec": {"driver": "gpu.nvidia.com", "nodeName": "a",
		"pool": {"name": "a", "resourceSliceCount": %d}, "devices": [{"name": "gpu-0", "basic": {"attributes": {
		"type": {"string": "gpu"}, "uuid": {"string": "GPU-a"}, "index": {"int": 1},
		"productName": {"string": "Tesla T4"}}}}]}}`
	shared := offering("4", pairs{"nvidia.com/gpu.replicas": "4"})
	expectReadings(t, map[string]reading{
		"v1beta1": {input: fmt.Sprintf(beta, 1), instances: "a | 1 T4 indices=[1] uuids=[GPU-a]"},
		"keeps shares": {
			input: shared + fmt.Sprintf(beta, 1), instances: "a | 1 T4 shares=4 indices=[1] uuids=[GPU-a]",
		},
		"incomplete": {input: fmt.Sprintf(beta, 2), refusal: "Only 1 of the 2 ResourceSlices"},
	})
}
