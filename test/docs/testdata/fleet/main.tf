terraform {
  required_providers {
    dibs = { source = "terraform.local/dibs/dibs" }
  }
}

resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "gpu_02" {
  name = "gpu-02"
  type = dibs_resource_type.server.name

  device {
    model = "H100"
    count = 8
  }
}

resource "dibs_project" "vision" {
  name = "vision"
}
