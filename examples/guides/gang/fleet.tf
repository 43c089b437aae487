resource "dibs_resource_type" "server" {
  name = "server"

  attribute {
    name = "ip"
  }
}

resource "dibs_resource_instance" "node" {
  count = 2

  name       = "gpu-0${count.index + 1}"
  type       = dibs_resource_type.server.name
  attributes = { ip = "10.0.0.${count.index + 1}" }
  cores      = "0-63"
  memory     = "512Gi"

  device {
    model = "H100"
    count = 8
  }
}
