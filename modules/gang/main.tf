locals {
  selector    = merge({ type = null, instance = null, attributes = null }, var.selector)
  allocations = dibs_reservation.this.allocations["default"]

  # A launcher needs no addresses, so it also takes names that gang refuses, such as two that differ only in case.
  needs_gang   = var.launch == null || var.address_attribute != null
  gang_options = { address_attribute = var.address_attribute, port = var.port }
  gang = (
    local.needs_gang
    ? provider::dibs::gang(local.allocations, local.gang_options)
    : try(provider::dibs::gang(local.allocations, local.gang_options), null)
  )

  resources    = { cpu = var.cpu, memory = var.memory, gpu = var.gpu, device = var.device }
  whole_nodes  = alltrue([for value in values(local.resources) : value == null])
  device       = provider::dibs::parse_resources(local.resources).device
  device_count = local.device == null ? 0 : local.device.quantity
  only_whole_gpus = local.device == null ? true : alltrue([
    contains(["GPU", "AMD_GPU"], local.device.class),
    local.device.partition == null,
    !endswith(coalesce(local.device.name, "any"), " shared"),
  ])

  # A placement needs exclusive cores and whole GPUs. Without a launch, a gang need not have those.
  placement = var.launch == null ? try(provider::dibs::placement_of(local.allocations), null) : provider::dibs::placement_of(local.allocations)
  launch    = var.launch == null ? null : provider::dibs::launch(local.placement, var.launch)

  # The same launch on made-up nodes, so that options which cannot work fail the plan before anything is
  # reserved. The size of whole nodes is not known until they are granted, and range stops at 1,024.
  can_try_launch = var.launch != null && var.cpu != null && max(var.nodes, coalesce(var.cpu, 1)) <= 1024
  trial_launch = !local.can_try_launch ? null : provider::dibs::launch({
    nodes           = [for i in range(var.nodes) : "node-${i + 1}"]
    cores           = [for i in range(var.nodes) : range(var.cpu)]
    gpu_ids_by_node = [for i in range(var.nodes) : range(local.device_count)]
  }, var.launch)
}

resource "dibs_reservation" "this" {
  depends_on = [local.trial_launch]

  name        = var.name
  project     = var.project
  labels      = var.labels
  strategy    = "STRICT_SPREAD"
  colocate_by = var.colocate_by
  wait        = var.wait
  ttl         = var.ttl
  starts_at   = var.starts_at
  on_expiry   = var.on_expiry
  on_degraded = var.on_degraded
  priority    = var.priority
  preemptible = var.preemptible
  allow_move  = var.allow_move
  if_exists   = var.if_exists

  request {
    selector {
      quantity   = var.nodes
      type       = local.selector.type
      instance   = local.selector.instance
      attributes = local.selector.attributes
    }

    dynamic "resources" {
      for_each = local.whole_nodes ? [] : [true]
      content {
        cpu    = var.cpu
        memory = var.memory
        gpu    = var.gpu

        dynamic "device" {
          for_each = var.device[*]
          content {
            name      = try(device.value.name, null)
            class     = try(device.value.class, null)
            quantity  = try(device.value.quantity, null)
            partition = try(device.value.partition, null)
          }
        }
      }
    }
  }

  lifecycle {
    precondition {
      condition     = var.launch == null || var.cpu != null || local.whole_nodes
      error_message = "A launch binds its tasks to exclusive cores. Set cpu, or leave out memory, gpu and device to reserve whole nodes."
    }
    precondition {
      condition     = var.launch == null || local.only_whole_gpus
      error_message = "Launchers hand out only whole GPUs. Ask for some, such as gpu = \"H100:8\", or leave out launch and use the output gang."
    }
  }
}
