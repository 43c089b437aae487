resource "dibs_reservation" "train" {
  depends_on  = [dibs_resource_instance.node]
  colocate_by = "rack"
  starts_at   = "2099-01-06T09:00:00Z"
  ttl         = "8h"

  request {
    selector {
      type     = "server"
      quantity = 2
    }
  }
}

output "commands" {
  value = {
    for node in provider::dibs::gang(dibs_reservation.train.allocations["default"]).nodes :
    node.instance => "${node.command} train.py"
  }
}
