# Cores 0-3 and 64-67 are left to the system. Cards 0-5 are granted whole or in
# fractions, but for card 3, which awaits repair. Cards 6 and 7 serve MIG partitions.
resource "dibs_resource_instance" "node" {
  name       = "gpu-01"
  type       = dibs_resource_type.server.name
  attributes = { rack = "r1" }
  cores      = "4-63,68-127"
  memory     = "960Gi"
  disk       = "4Ti"

  device {
    model           = "H100"
    count           = 6
    drained_indices = [3]
  }
  device {
    model = "H100"
    count = 2
    mig   = true
  }
}

# A model outside the catalog needs its class. With its memory, min_memory can find it.
resource "dibs_resource_instance" "npu" {
  name       = "npu-01"
  type       = dibs_resource_type.server.name
  attributes = { rack = "r2" }
  cpu        = 192
  memory     = "1536Gi"

  device {
    model  = "Ascend910B4"
    class  = "NPU"
    count  = 8
    memory = "32Gi"
  }
}

# Twenty licence seats, which are reserved like cards and which no launch sees.
resource "dibs_resource_instance" "licences" {
  name       = "licences"
  type       = dibs_resource_type.server.name
  attributes = { rack = "r2" }

  device {
    model = "matlab"
    class = "CUSTOM"
    count = 20
  }
}

# Two hosts of four chips make one slice of 2x2x2.
resource "dibs_resource_instance" "tpu" {
  count = 2

  name       = "tpu-a-${count.index}"
  type       = dibs_resource_type.server.name
  attributes = { rack = "r3" }

  device {
    model     = "V5P"
    count     = 4
    partition = "2x2x2"
    slice     = "tpu-a"
  }
}
