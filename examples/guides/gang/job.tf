locals {
  # All pods of a Job share one template, so the nodes must have equal allocations.
  pod       = jsondecode(provider::dibs::kubernetes(local.allocations[0], { image = "pytorch/pytorch" }).pod_spec_json)
  pod_label = { "batch.kubernetes.io/job-name" = "train" }

  # Kubernetes picks the node of each index, so the index is the rank, and the pods meet at pod 0.
  container = merge(local.pod.containers[0], {
    command = concat(local.gang.nodes[0].torchrun, [
      "--node_rank=$(JOB_COMPLETION_INDEX)", "--master_addr=train-0.train", "train.py",
    ])
  })

  one_pod_on_each_node = {
    nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution = {
      nodeSelectorTerms = [for node in local.gang.nodes : {
        matchFields = [{ key = "metadata.name", operator = "In", values = [node.instance] }]
      }]
    } }
    podAntiAffinity = { requiredDuringSchedulingIgnoredDuringExecution = [
      { topologyKey = "kubernetes.io/hostname", labelSelector = { matchLabels = local.pod_label } },
    ] }
  }
}

# terraform output -raw job | kubectl create -f -
output "job" {
  value = yamlencode({
    apiVersion = "v1"
    kind       = "List"
    items = [
      {
        apiVersion = "v1"
        kind       = "Service"
        metadata   = { name = "train" }
        spec       = { clusterIP = "None", selector = local.pod_label, publishNotReadyAddresses = true }
      },
      {
        apiVersion = "batch/v1"
        kind       = "Job"
        metadata   = { name = "train" }
        spec = {
          completionMode = "Indexed"
          completions    = length(local.gang.nodes)
          parallelism    = length(local.gang.nodes)
          backoffLimit   = 0
          template = {
            spec = merge(local.pod, {
              containers    = [local.container]
              affinity      = local.one_pod_on_each_node
              subdomain     = "train"
              restartPolicy = "Never"
            })
          }
        }
      },
    ]
  })
}
