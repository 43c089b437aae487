resource "dibs_resource_type" "server" {
  name = "server"

  attribute {
    name = "rack"
  }
}

resource "dibs_resource_instance" "node" {
  count = 2

  name       = "gpu-${count.index}"
  type       = dibs_resource_type.server.name
  attributes = { rack = "r1" }
  cpu        = 64
  memory     = "960Gi"

  device {
    model = "H200"
    count = 8
  }
}
