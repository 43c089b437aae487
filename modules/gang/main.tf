locals {
  selector  = merge({ type = null, instance = null, attributes = null }, var.selector)
  placement = provider::dibs::placement_of(dibs_reservation.this.allocations["default"])
  launch    = provider::dibs::launch(local.placement, var.launch)

  # The same launch on stand-ins for the nodes, so that options which cannot work fail the plan
  # before anything is reserved. The size of whole nodes is not known until they are granted.
  device = provider::dibs::parse_resources({ cpu = coalesce(var.cpu, 1), gpu = var.gpu }).device
  rehearsals = [for cores in var.cpu[*] : provider::dibs::launch({
    nodes           = [for i in range(var.nodes) : "node-${i + 1}"]
    cores           = [for i in range(var.nodes) : range(cores)]
    gpu_ids_by_node = [for i in range(var.nodes) : range(sum(concat([0], local.device[*].quantity)))]
  }, var.launch) if max(var.nodes, cores) <= 1024] # the most that range gives
}

resource "dibs_reservation" "this" {
  depends_on = [local.rehearsals]

  name        = var.name
  project     = var.project
  labels      = var.labels
  strategy    = "STRICT_SPREAD"
  colocate_by = var.colocate_by
  wait        = var.wait
  ttl         = var.ttl
  starts_at   = var.starts_at
  on_expiry   = var.on_expiry

  request {
    selector {
      quantity   = var.nodes
      type       = local.selector.type
      instance   = local.selector.instance
      attributes = local.selector.attributes
    }

    dynamic "resources" {
      for_each = var.cpu[*]
      content {
        cpu    = var.cpu
        memory = var.memory
        gpu    = var.gpu
      }
    }
  }

  lifecycle {
    precondition {
      condition     = var.cpu != null || (var.memory == null && var.gpu == null)
      error_message = "Without cpu the nodes are reserved whole, so memory and gpu would do nothing. Set cpu, or choose the nodes with selector."
    }
    precondition {
      condition     = !anytrue([for device in local.device[*] : !contains(["GPU", "AMD_GPU"], device.class)]) && !strcontains(coalesce(var.gpu, "0"), " shared")
      error_message = "Launchers hand out only whole GPUs. Set gpu to some, such as \"H100:8\"."
    }
  }
}
