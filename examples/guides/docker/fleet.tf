resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "node" {
  name   = "gpu-01"
  type   = dibs_resource_type.server.name
  cores  = "4-63"
  memory = "512Gi"

  device {
    model = "H100"
    count = 8
  }
}
