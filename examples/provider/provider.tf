terraform {
  required_providers {
    dibs = { source = "terraform.local/dibs/dibs" }
  }
}

provider "dibs" {
  database = "fleet.db"
}

resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "node" {
  name   = "gpu-01"
  type   = dibs_resource_type.server.name
  cpu    = 64
  memory = "960Gi"

  device {
    model = "H100"
    count = 8
  }
}

resource "dibs_reservation" "train" {
  request {
    resources {
      cpu    = 8
      memory = "64Gi"
      gpu    = "H100:2"
    }
  }

  depends_on = [dibs_resource_instance.node]
}

output "cards" {
  value = dibs_reservation.train.allocations["default"][0].devices[*].index
}
