terraform {
  required_providers {
    dibs   = { source = "terraform.local/dibs/dibs" }
    docker = { source = "kreuzwerker/docker", version = ">= 4.0" }
  }
}

resource "docker_container" "train" {
  name  = "train"
  image = "ubuntu:24.04"

  cpu_set            = local.container.cpu_set
  cpus               = local.container.cpus
  cpu_shares         = local.container.cpu_shares
  memory             = local.container.memory
  memory_swap        = local.container.memory
  memory_reservation = local.container.memory_reservation
  shm_size           = local.container.shm_size
  runtime            = local.container.runtime
  env                = local.container.env

  dynamic "device_requests" {
    for_each = local.container.device_requests
    content {
      driver       = device_requests.value.driver
      count        = device_requests.value.count
      device_ids   = device_requests.value.device_ids
      capabilities = device_requests.value.capabilities
    }
  }

  dynamic "devices" {
    for_each = local.container.devices
    content {
      host_path      = devices.value
      container_path = devices.value
      permissions    = "rwm"
    }
  }

  dynamic "ulimit" {
    for_each = local.container.ulimits
    content {
      name = ulimit.value.name
      soft = ulimit.value.soft
      hard = ulimit.value.hard
    }
  }
}
