resource "dibs_resource_instance" "gpu_01" {
  name = "gpu-01"
  type = dibs_resource_type.server.name

  device {
    model = "H100"
    count = 8
  }
}
