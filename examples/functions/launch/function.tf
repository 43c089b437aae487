locals {
  # In practice: provider::dibs::placement_of(dibs_reservation.solver.allocations["default"])
  placement = { nodes = ["gpu-01"], cores = [range(16, 28)], gpus = 3 }
}

# env -u SLURM_GPUS_PER_NODE -u SLURM_GPUS_PER_TASK -u SLURM_GPUS_PER_SOCKET
#   -u SLURM_NTASKS_PER_GPU -u SLURM_TRES_PER_TASK
#   srun -c 4 -N 1 -n 3 -w gpu-01 --exact --mem=0 --gpus=3
output "command" {
  value = provider::dibs::launch(local.placement, { launcher = "slurm", ntasks = 3, cpus_per_task = 4 }).command
}
