# A portion of one server and two whole instruments, together or not at all.
resource "dibs_reservation" "train" {
  name   = "train-42"
  labels = { team = "vision" }

  request {
    name = "trainer"
    resources {
      cpu    = 8
      memory = "64Gi"
      gpu    = "A100:2"
    }
  }
  request {
    name = "scopes"
    selector {
      type       = "oscilloscope"
      quantity   = 2
      attributes = { band = "1GHz" }
    }
  }

  # Needed only where the same configuration declares the fleet.
  depends_on = [dibs_resource_instance.node, dibs_resource_instance.scope]
}

# One MIG partition, with half a core that may burst to two.
resource "dibs_reservation" "notebook" {
  request {
    resources {
      cpu       = "500m"
      cpu_limit = 2

      device {
        name      = "A100"
        partition = "1g.5gb"
      }
    }
  }

  depends_on = [dibs_resource_instance.node]
}

output "trainer_cards" {
  value = dibs_reservation.train.allocations["trainer"][0].devices[*].index
}

output "scopes" {
  value = dibs_reservation.train.allocations["scopes"][*].instance
}
