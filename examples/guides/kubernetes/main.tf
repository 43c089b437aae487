resource "dibs_reservation" "serve" {
  depends_on = [dibs_resource_instance.node]

  request {
    resources {
      cpu       = 2
      cpu_limit = 4
      memory    = "32Gi"
      shm       = "4Gi"
      gpu       = "H100:1"
    }
  }
}

locals {
  allocation = dibs_reservation.serve.allocations["default"][0]
  pod        = provider::dibs::kubernetes(local.allocation, { image = "ubuntu:24.04" })
}

# terraform output -raw manifest | kubectl create -f -
output "manifest" {
  value = yamlencode({
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { generateName = "serve-" }
    spec       = jsondecode(local.pod.pod_spec_json)
  })
}

output "warnings" {
  value = local.pod.warnings
}
