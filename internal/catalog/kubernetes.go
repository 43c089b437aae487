package catalog

import (
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The node labels by which GKE describes a TPU host.
const (
	TPUModelLabel    = "cloud.google.com/gke-tpu-accelerator"
	TPUTopologyLabel = "cloud.google.com/gke-tpu-topology"
)

var kubernetesResources = map[api.Class]string{
	api.GPU:         "nvidia.com/gpu",
	api.AMDGPU:      "amd.com/gpu",
	api.TPU:         "google.com/tpu",
	api.Neuron:      "aws.amazon.com/neuron",
	api.HabanaGaudi: "habana.ai/gaudi",
}

var tpuLabelValues = map[string]string{
	"V5E": "tpu-v5-lite-podslice",
	"V5P": "tpu-v5p-slice",
	"V6E": "tpu-v6e-slice",
}

// KubernetesResource is the extended resource under which the vendor's device
// plugin offers cards of a class, or "" for a class without a usual one.
func KubernetesResource(class api.Class) string { return kubernetesResources[class] }

// MIGResource is the extended resource of a MIG profile on a node whose device
// plugin runs the mixed strategy.
func MIGResource(profile string) string {
	return "nvidia.com/mig-" + strings.ReplaceAll(profile, "+", ".")
}

// TPULabelValue is the value of [TPUModelLabel] on hosts of a model, or "" if it
// is not known.
func TPULabelValue(model string) string { return tpuLabelValues[model] }
