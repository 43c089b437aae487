data "dibs_capacity" "rack" {
  selector {
    attributes = { rack = "r1" }
  }

  # Needed only where the same configuration declares the fleet.
  depends_on = [dibs_resource_instance.node]
}

output "free_l4" {
  value = data.dibs_capacity.rack.models["L4"].free
}
