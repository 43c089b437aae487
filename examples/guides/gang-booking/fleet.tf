resource "dibs_resource_type" "server" {
  name = "server"

  attribute {
    name = "rack"
  }
}

# Only the rack r2 has two nodes.
resource "dibs_resource_instance" "node" {
  for_each = { gpu-01 = "r1", gpu-02 = "r2", gpu-03 = "r2" }

  name       = each.key
  type       = dibs_resource_type.server.name
  attributes = { rack = each.value }
  cpu        = 64

  device {
    model = "H100"
    count = 8
  }
}
