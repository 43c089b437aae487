resource "dibs_reservation" "train" {
  depends_on = [dibs_resource_instance.node]

  request {
    selector { quantity = 6 }
    resources { gpu = "H100:8" }
  }

  topology_level {
    attribute = "spine"
    rule      = "same"
  }
  topology_level {
    attribute = "rack"
    rule      = "fewest"
  }
}

output "racks" {
  value = dibs_reservation.train.allocations["default"][*].attributes.rack
}
