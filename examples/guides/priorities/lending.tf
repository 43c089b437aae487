resource "dibs_project" "research" {
  name        = "research"
  grace       = "5m"
  min_runtime = "30m"

  quota { devices = { H100 = 8 } }
  borrow { devices = { H100 = 16 } }
}

resource "dibs_reservation" "sweep" {
  count = 2

  project     = dibs_project.research.name
  preemptible = true
  wait        = "2h"
  on_expiry   = "recreate"

  request {
    resources { gpu = "H100:8" }
  }

  depends_on = [dibs_resource_instance.node]
}
