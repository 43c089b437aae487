resource "dibs_resource_type" "server" {
  name = "server"

  attribute {
    name = "rack"
  }
}

resource "dibs_resource_instance" "node" {
  name       = "gpu-01"
  type       = dibs_resource_type.server.name
  attributes = { rack = "r3" }
}
