resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "node" {
  name  = "cpu-01"
  type  = dibs_resource_type.server.name
  cores = "4-63,68-127"
}
