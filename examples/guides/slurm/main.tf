resource "dibs_reservation" "solver" {
  depends_on = [dibs_resource_instance.node]
  strategy   = "STRICT_SPREAD"

  request {
    selector {
      quantity = 2
    }
    resources {
      cpu = 8
      gpu = "A100:2"
    }
  }
}

locals {
  placement = provider::dibs::placement_of(dibs_reservation.solver.allocations["default"])
  step      = provider::dibs::launch(local.placement, { launcher = "slurm", ntasks = 4, cpus_per_task = 4 })
}

# env -u SLURM_GPUS_PER_NODE -u SLURM_GPUS_PER_TASK -u SLURM_GPUS_PER_SOCKET
#   -u SLURM_NTASKS_PER_GPU -u SLURM_TRES_PER_TASK
#   srun -c 4 -n 4 -m arbitrary -w gpu-01,gpu-01,gpu-02,gpu-02 --exact --mem=0 --gpus=4 ./solver
output "command" {
  value = "${local.step.command} ./solver"
}

output "warnings" {
  value = local.step.warnings
}
