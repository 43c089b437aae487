package discover_test

import (
	"fmt"
	"testing"
)

func TestKubernetesNodesOfEveryVendorAndMode(t *testing.T) {
	const usual = " cpu=64 memory=512Gi"
	fleet := mustRead(t, options{Labels: map[string]string{"example.com/rack": "rack"}}, fixture(t, "nodes.json"))
	expectInstances(t, fleet,
		"whole cpu=63 memory=31315408Ki disk=95491281146 rack:r1 zone:z1 | 8 H100",
		"failed-card"+usual+" drain=true | 7 A100_80G",
		"single"+usual+" | 2 A100 mig=true",
		"mixed"+usual+" | 5 H100 | 3 H100 mig=true",
		"sliced"+usual+" | 2 T4 shares=4",
		"renamed"+usual+" | 1 L4 shares=10",
		"gke-shared"+usual+" | 2 L4 shares=2",
		"gke-mig"+usual+" | 2 A100 mig=true",
		"tpu-0"+usual+" | 4 V5P partition=2x2x2 slice=pool-a",
		"tpu-1"+usual+" | 4 V5P partition=2x2x2 slice=pool-a",
		"tpu-lite"+usual+" | 4 V5E class=TPU partition=2x2",
		"neuron"+usual+" instance_type:trn1.32xlarge | 16 Trn1",
		"gaudi"+usual+" instance_type:dl1.24xlarge | 8 Gaudi1",
		"amd"+usual+" drain=true | 8 MI300X",
		"ascend"+usual+" | 8 Ascend910 class=NPU",
		"unlabelled"+usual+" | 2 UNKNOWN class=GPU",
		"no-plugin"+usual,
	)
	expectNotes(t, fleet, `node "whole": An instance has whole cores`, `The resource "rdma/hca" is left out`,
		`The taint "nvidia.com/gpu"`,
		`node "failed-card": Only 7 of 8`, "is cordoned", `node "amd": The node is not ready`,
		`node "no-plugin": The node's labels describe cards that it does not offer`)
}

func TestKubernetesNodesInOtherForms(t *testing.T) {
	node := func(name, labels, allocatable string) string {
		return fmt.Sprintf(
			`{"kind": "Node", "metadata": {"name": %q, "labels": {%s}}, "status": {"allocatable": {%s}}}`, name, labels,
			allocatable,
		)
	}
	a, b := node("a", "", `"cpu": "2"`), node("b", "", `"cpu": 4, "memory": "2048500m"`)
	const mi300x = `"amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM", "amd.com/compute-memory-partition": `
	const t4 = `"nvidia.com/gpu.product": "Tesla-T4", "nvidia.com/gpu.count": "1"`
	expectReadings(t, map[string]reading{
		"one node": {input: a, instances: "a cpu=2"},
		"an array": {input: "[" + a + "," + b + "]", instances: "a cpu=2\nb cpu=4 memory=2Ki"},
		"a stream": {input: a + "\n" + b, instances: "a cpu=2\nb cpu=4 memory=2Ki"},
		"no nodes": {input: `{"items": [], "kind": "List", "metadata": {}}`, refusal: "It lists no machines"},
		"pods": {
			input: `{"items": [{"kind": "Pod", "metadata": {"name": "p"}}]}`, refusal: `"p" is a "Pod", not a Node`,
		},
		"cut short": {input: "{\"items\": [\n" + a, refusal: "line 2: The JSON is cut short"},
		"bad syntax": {
			input: "{\"items\": [\n" + a + ",\n{\"kind\":\n nope}]}", refusal: "line 4: This is not valid JSON",
		},
		"wrong type": {
			input: `{"items": [{"metadata": {"labels": []}}]}`, refusal: `a JSON array as "metadata.labels"`,
		},
		"slow quantity": {
			input:   node("a", "", `"memory": "1e-10000000"`),
			refusal: `node "a": The resource "memory" is "1e-10000000"`,
		},
		"more than told": {
			input:     node("a", t4, `"nvidia.com/gpu": "3"`),
			instances: "a | 1 T4",
			note:      "offers 3 GPUs, but counts only 1 card",
		},
		"stale replicas": {
			input:   node("a", t4+`, "nvidia.com/gpu.replicas": "4"`, `"nvidia.com/gpu": "3"`),
			refusal: "3 shares, which cards of 4 shares each cannot make up",
		},
		"invalid MIG": {
			input:     node("a", `"nvidia.com/gpu.product": "NVIDIA-A30-MIG-INVALID"`, `"nvidia.com/gpu": "0"`),
			instances: "a",
			note:      "cards that it does not offer",
		},
		"mixed, uncounted": {
			input:     node("a", `"k8s.amazonaws.com/accelerator": "nvidia-h100"`, `"nvidia.com/mig-1g.10gb": "8"`),
			instances: "a | 2 H100 mig=true",
		},
		"AKS": {
			input:     node("a", `"karpenter.azure.com/sku-gpu-name": "T4"`, `"nvidia.com/gpu": "1"`),
			instances: "a | 1 T4",
		},
		"by instance type": {
			input: node(
				"a", `"node.kubernetes.io/instance-type": "g5.xlarge"`, `"nvidia.com/gpu": "1"`,
			) + node("b", `"node.kubernetes.io/instance-type": "g6.xlarge"`, `"nvidia.com/gpu": "1"`),
			options: options{Models: map[string]string{"g5.xlarge": "A10G"}}, note: "--model g6.xlarge=NAME",
			instances: "a instance_type:g5.xlarge | 1 A10G\nb instance_type:g6.xlarge | 1 UNKNOWN class=GPU",
		},
		"control plane": {
			input: `{"metadata": {"name": "a"}, "spec": {"taints": [
				{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]}}`,
			instances: "a drain=true", note: "kept for the control plane",
		},
		"AMD, partitioned": {
			input:     node("a", mi300x+`"cpx_nps4"`, `"amd.com/gpu": "64"`),
			instances: "a",
			note:      `The cards are cut as "cpx_nps4"`,
		},
		"AMD, mixed names": {
			input: node("a", mi300x+`"spx_nps1"`, `"amd.com/spx_nps1": "8"`), instances: "a | 8 MI300X",
		},
		"slice unnamed": {
			input: node(
				"a",
				`"cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice", "cloud.google.com/gke-tpu-topology": "4x4"`,
				`"google.com/tpu": "4"`,
			),
			refusal: "has no label cloud.google.com/gke-nodepool",
		},
	})
}
