resource "dibs_reservation" "sweep" {
  depends_on = [dibs_resource_instance.node]

  request {
    selector {
      quantity     = 4
      max_quantity = 8
    }
    resources { gpu = "H100:1" }
  }
}

output "workers" {
  value = length(dibs_reservation.sweep.allocations["default"])
}
