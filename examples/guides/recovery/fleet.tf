resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "node" {
  name = "gpu-01"
  type = dibs_resource_type.server.name

  device {
    model = "H100"
    count = 8
  }
}
