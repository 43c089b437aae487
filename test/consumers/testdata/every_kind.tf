# One instance and one request for each kind of allocation. local.allocations has them by name.

locals {
  kinds = {
    shared-cpu = { request = { cpu = "500m", cpu_limit = "1500m", memory = "500M", memory_limit = "2Gi", disk = "10Gi" } }
    cpu-only   = { device = { model = "H100" }, request = {} }
    cards = {
      device  = { model = "H100", count = 4, drained_indices = [0, 2] }
      request = { shm = "auto", device = { name = "H100", quantity = 2 } }
    }
    odd-uuids = {
      device  = { model = "L4", count = 2, uuids = ["GPU-\"a\" 'b'", "GPU-$(id)-$${HOME}-`id`\\"] }
      request = { device = { name = "L4", quantity = 2 } }
    }
    mig = {
      device  = { model = "A100", mig = true }
      request = { device = { name = "A100", partition = "3g.20gb" } }
    }
    share = {
      device  = { model = "T4", shares = 4 }
      request = { device = { name = "T4 shared" } }
    }
    tpu = {
      device  = { model = "V6E", count = 4, partition = "2x2" }
      request = { device = { name = "V6E", partition = "2x2" } }
    }
    amd    = { device = { model = "MI300X" }, request = { device = { name = "MI300X" } } }
    neuron = { device = { model = "Inf2", count = 2 }, request = { device = { name = "Inf2", quantity = 2 } } }
    gaudi  = { device = { model = "Gaudi1" }, request = { device = { name = "Gaudi1" } } }
  }

  allocations = { for name, granted in dibs_reservation.all.allocations : name => granted[0] }
}

resource "dibs_resource_type" "kind" {
  for_each = local.kinds
  name     = each.key
}

resource "dibs_resource_instance" "node" {
  for_each = local.kinds
  name     = each.key
  type     = dibs_resource_type.kind[each.key].name
  cores    = "4-7"
  memory   = "16Gi"
  disk     = "100Gi"

  dynamic "device" {
    for_each = try([each.value.device], [])
    content {
      model           = device.value.model
      count           = try(device.value.count, null)
      uuids           = try(device.value.uuids, null)
      drained_indices = try(device.value.drained_indices, null)
      mig             = try(device.value.mig, null)
      shares          = try(device.value.shares, null)
      partition       = try(device.value.partition, null)
    }
  }
}

resource "dibs_reservation" "all" {
  depends_on = [dibs_resource_instance.node]

  dynamic "request" {
    for_each = { for name, kind in local.kinds : name => kind.request }
    content {
      name = request.key
      selector {
        type = request.key
      }
      resources {
        cpu          = try(request.value.cpu, 2)
        cpu_limit    = try(request.value.cpu_limit, null)
        memory       = try(request.value.memory, "1Gi")
        memory_limit = try(request.value.memory_limit, null)
        disk         = try(request.value.disk, null)
        shm          = try(request.value.shm, null)

        dynamic "device" {
          for_each = try([request.value.device], [])
          content {
            name      = device.value.name
            quantity  = try(device.value.quantity, null)
            partition = try(device.value.partition, null)
          }
        }
      }
    }
  }
}
