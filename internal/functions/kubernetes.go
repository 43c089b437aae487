package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

// Kubernetes is the function kubernetes.
func Kubernetes() function.Function {
	return pure[launch.KubernetesSettings]{
		name: "kubernetes",
		definition: function.Definition{
			Summary: "Size a Kubernetes pod to an allocation and tie it to its node",
			MarkdownDescription: "Renders an allocation as `pod_spec_json`, the spec of a pod with one container. For `kubernetes_pod_v1` it gives " +
				"`requests`, `limits`, `node_selector`, `tolerations`, `env` and `shm_size_limit` (null without shared memory). " +
				"`warnings` lists what Kubernetes will not enforce. See the [Kubernetes guide](../guides/kubernetes.md).",
			Parameters: []function.Parameter{allocationParameter},
			VariadicParameter: optionalOptionsParameter("`shm` (a quantity, or `\"auto\"` for the memory limit; replaces the allocation's), " +
				"`image` (without it the spec has none), `mig_strategy` (that of the node's device plugin: `mixed`, the default, or `single`) and " +
				"`resource_name` (replaces the cards' extended resource)."),
		},
		run: kubernetes,
	}
}

func kubernetes(args arguments) (launch.KubernetesSettings, *function.FuncError) {
	allocation, options, failure := oneAllocation[launch.KubernetesOptions](args)
	if failure != nil {
		return launch.KubernetesSettings{}, failure
	}
	pod, problems := launch.Kubernetes(allocation, options)
	return pod.Settings(), launchError(problems)
}
