terraform {
  required_providers {
    dibs = { source = "terraform.local/dibs/dibs" }
  }
}

# The fleet: three GPU servers in two racks, and two oscilloscopes.

resource "dibs_resource_type" "server" {
  name = "server"

  attribute {
    name     = "rack"
    required = true
  }
}

resource "dibs_resource_instance" "server" {
  for_each = { gpu-01 = "r1", gpu-02 = "r2", gpu-03 = "r2" }

  name       = each.key
  type       = dibs_resource_type.server.name
  attributes = { rack = each.value }
  cpu        = 64
  memory     = "960Gi"

  device {
    model = "H100"
    count = 8
  }
}

resource "dibs_resource_type" "oscilloscope" {
  name = "oscilloscope"

  attribute {
    name           = "band"
    allowed_values = ["500MHz", "1GHz"]
  }
}

resource "dibs_resource_instance" "scope" {
  for_each = { scope-a = "500MHz", scope-b = "1GHz" }

  name       = each.key
  type       = dibs_resource_type.oscilloscope.name
  attributes = { band = each.value }
}

# A gang: four cards on each of two servers in one rack.
resource "dibs_resource_group" "pretrain" {
  name        = "pretrain"
  strategy    = "STRICT_SPREAD"
  colocate_by = "rack"
  bundles     = [for _ in range(2) : { CPU = 16000, Memory = 131072, "GPU/H100/count" = 4 }]

  depends_on = [dibs_resource_instance.server]
}

# A reservation: two cards and the fast oscilloscope, together or not at all.
resource "dibs_reservation" "power_trace" {
  name = "power-trace"

  request {
    name = "workload"
    resources {
      cpu    = 8
      memory = "64Gi"
      gpu    = "H100:2"
    }
  }
  request {
    name = "probe"
    selector {
      type       = dibs_resource_type.oscilloscope.name
      attributes = { band = "1GHz" }
    }
  }

  depends_on = [dibs_resource_instance.server, dibs_resource_instance.scope]
}

data "dibs_capacity" "after" {
  depends_on = [dibs_resource_group.pretrain, dibs_reservation.power_trace]
}
