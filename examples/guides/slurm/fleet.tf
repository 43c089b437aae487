resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "node" {
  count = 2

  name   = "gpu-0${count.index + 1}"
  type   = dibs_resource_type.server.name
  cores  = "0-31"
  memory = "256Gi"

  device {
    model = "A100"
    count = 4
  }
}
