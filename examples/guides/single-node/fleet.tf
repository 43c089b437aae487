resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "node" {
  name   = "workstation"
  type   = dibs_resource_type.server.name
  cores  = "2-15"
  memory = "64Gi"

  device {
    model = "L4"
    count = 2
  }
}
