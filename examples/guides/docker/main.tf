resource "dibs_reservation" "train" {
  depends_on = [dibs_resource_instance.node]

  request {
    resources {
      cpu    = 8
      memory = "64Gi"
      shm    = "8Gi"
      gpu    = "H100:2"
    }
  }
}

locals {
  allocation = dibs_reservation.train.allocations["default"][0]
  container  = provider::dibs::docker(local.allocation, { ulimits = { memlock = -1 } })
}

output "docker_run" {
  value = "docker run --rm ${local.container.shell_args} ubuntu:24.04 nvidia-smi"
}

output "compose_file" {
  value = yamlencode({
    services = {
      train = merge(jsondecode(local.container.compose_json), { image = "ubuntu:24.04" })
    }
  })
}

output "warnings" {
  value = local.container.warnings
}
