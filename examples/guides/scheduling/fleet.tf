resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "node" {
  count  = 2
  name   = "gpu-0${count.index}"
  type   = dibs_resource_type.server.name
  cpu    = 64
  memory = "512Gi"

  device {
    model = "H100"
    count = 8
  }
}
