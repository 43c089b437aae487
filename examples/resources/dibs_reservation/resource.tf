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

# From one to four workers: of H100 if those fit and else of L40s, in as few racks as possible.
resource "dibs_reservation" "sweep" {
  request {
    selector {
      where        = ["rack != r1", "driver >= 550.54"]
      prefer       = ["rack == r3"]
      quantity     = 1
      max_quantity = 4
    }
    resources {
      device {
        names    = ["H100", "L40s"]
        quantity = 4
      }
    }
  }

  topology_level {
    attribute = "rack"
    rule      = "fewest"
  }

  depends_on = [dibs_resource_instance.worker]
}

output "sweep_workers" {
  value = dibs_reservation.sweep.allocations["default"][*].instance
}

output "trainer_cards" {
  value = dibs_reservation.train.allocations["trainer"][0].devices[*].index
}

output "scopes" {
  value = dibs_reservation.train.allocations["scopes"][*].instance
}
