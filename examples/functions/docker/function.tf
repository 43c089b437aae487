locals {
  # In practice: dibs_reservation.train.allocations["default"][0]
  allocation = {
    instance     = "gpu-01"
    cpuset       = "4-7"
    memory_bytes = 17179869184
    devices      = [{ model = "H100", index = 2 }, { model = "H100", index = 5 }]
  }
}

# --cpuset-cpus 4-7 --cpus 4 --memory 16384m --memory-swap 16384m
# --gpus 'driver=nvidia,"device=2,5"' --shm-size 2048m --ulimit memlock=-1:-1
output "arguments" {
  value = provider::dibs::docker(local.allocation, { shm = "2Gi", ulimits = { memlock = -1 } }).shell_args
}
