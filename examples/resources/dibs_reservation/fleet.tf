resource "dibs_resource_type" "server" {
  name = "server"

  attribute {
    name = "rack"
  }
  attribute {
    name = "driver"
    type = "version"
  }
}

resource "dibs_resource_instance" "worker" {
  count = 2

  name       = "worker-${count.index}"
  type       = dibs_resource_type.server.name
  attributes = { rack = "r2", driver = "550.127" }

  device {
    model = "L40s"
    count = 4
  }
}

resource "dibs_resource_instance" "node" {
  name   = "gpu-01"
  type   = dibs_resource_type.server.name
  cpu    = 32
  memory = "256Gi"

  device {
    model = "A100"
    count = 3
  }
  device {
    model = "A100"
    mig   = true
  }
}

resource "dibs_resource_type" "oscilloscope" {
  name = "oscilloscope"

  attribute {
    name = "band"
  }
}

resource "dibs_resource_instance" "scope" {
  count = 2

  name       = "scope-${count.index}"
  type       = dibs_resource_type.oscilloscope.name
  attributes = { band = "1GHz" }
}
