locals {
  # In practice: dibs_reservation.solver.allocations["default"]
  allocations = [
    { instance = "gpu-02", cores = [0, 1], devices = [{ model = "A100", index = 0 }] },
    { instance = "gpu-01", cores = [8, 9], devices = [{ model = "A100", index = 3 }] },
    { instance = "gpu-02", cores = [2, 3], devices = [{ model = "A100", index = 1 }] },
  ]
}

# nodes = ["gpu-02", "gpu-01"], cores = [[0, 1, 2, 3], [8, 9]], gpu_ids_by_node = [[0, 1], [3]]
output "placement" {
  value = provider::dibs::placement_of(local.allocations)
}
