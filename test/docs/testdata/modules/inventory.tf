# The README of the fleet module declares one server, and that of the gang module needs two in a rack.
resource "dibs_resource_instance" "second" {
  name       = "gpu-02"
  type       = module.fleet.types["server"]
  attributes = { rack = "010" }
  cpu        = 64
  memory     = "512Gi"

  device {
    model = "H100"
    count = 8
  }
}
