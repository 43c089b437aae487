package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/kubernetes"
)

// Kubernetes is the function kubernetes.
func Kubernetes() function.Function {
	return pure[kubernetes.Settings]{
		name: "kubernetes",
		definition: function.Definition{
			Summary: "Size a Kubernetes pod to an allocation and tie it to its node",
			MarkdownDescription: "Renders an allocation as `pod_spec_json`, the spec of a pod with one container. " +
				"For `kubernetes_pod_v1` it gives `requests`, `limits`, `node_name`, " +
				"`node_labels` (those that a TPU pod must select), `tolerations`, `env` and " +
				"`shm_size_limit` (null without shared memory). " +
				"`node_selector` is `node_labels` with the instance as the label `kubernetes.io/hostname`, " +
				"for clusters where that label is the Node's name. " +
				"`warnings` lists what Kubernetes will not enforce. " +
				"See the [Kubernetes guide](../guides/kubernetes.md).",
			Parameters: []function.Parameter{allocationParameter},
			VariadicParameter: optionalOptionsParameter(shmOption + ", " +
				"`image` (without it the spec has none), " +
				"`mig_strategy` (that of the node's device plugin: `mixed`, the default, or `single`), " +
				"`resource_name` (replaces the cards' extended resource) and " +
				"`tpu_accelerator` (the Node's value of the label `cloud.google.com/gke-tpu-accelerator`)."),
		},
		run: runKubernetes,
	}
}

func runKubernetes(args arguments) (kubernetes.Settings, *function.FuncError) {
	allocation, failure := allocationArgument(args)
	if failure != nil {
		return kubernetes.Settings{}, failure
	}
	options, failure := optionsArgument[kubernetes.Options](args)
	if failure != nil {
		return kubernetes.Settings{}, failure
	}
	pod, problems := kubernetes.Render(allocation, options)
	return pod.Settings(), launchError(problems)
}
