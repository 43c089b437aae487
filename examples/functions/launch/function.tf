locals {
  # In practice: provider::dibs::placement_of(dibs_reservation.solver.allocations["default"])
  placement = { nodes = ["gpu-01"], cores = [range(16, 28)], gpus = 3 }
}

# srun -c 4 -N 1 -n 3 -w gpu-01 --exact --gpus=3
output "command" {
  value = provider::dibs::launch(local.placement, { launcher = "slurm", ntasks = 3, cpus_per_task = 4 }).command
}
