# Two workers and a driver, on as few servers of one rack as possible.
resource "dibs_resource_group" "ocean" {
  name        = "ocean"
  colocate_by = "rack"
  allow_move  = false # An edit that would move a bundle is refused.

  bundles = [
    { "GPU/H100|H200/count" = 8, CPU = 32000, Memory = 262144 },
    { "GPU/H100|H200/count" = 8, CPU = 32000, Memory = 262144 },
    { CPU = 2000, Memory = 4096 },
  ]

  selector {
    type = "server"
  }

  # Needed only where the same configuration declares the fleet.
  depends_on = [dibs_resource_instance.node]
}

# Two of the first worker's cards, taken from the group and not from the free fleet.
resource "dibs_reservation" "evaluate" {
  resource_group = dibs_resource_group.ocean.id

  request {
    bundle_index = 0
    resources {
      gpu = 2
    }
  }
}

output "hosts" {
  value = dibs_resource_group.ocean.allocations[*].instance
}
