resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "node" {
  count = 3

  name = "gpu-0${count.index + 1}"
  type = dibs_resource_type.server.name

  device {
    model = "H100"
    count = 8
  }
}
