locals {
  # In practice: dibs_reservation.serve.allocations["default"][0]
  allocation = {
    instance     = "gpu-01"
    cpu_millis   = 1500
    memory_bytes = 8589934592
    devices      = [{ model = "A100", partition = "2g.10gb" }]
  }
}

# { cpu = "1500m", memory = "8Gi", "nvidia.com/mig-2g.10gb" = "1" }
output "limits" {
  value = provider::dibs::kubernetes(local.allocation).limits
}
