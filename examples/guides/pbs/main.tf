# Whole instances, because PALS needs the same core numbers and GPU ids on every node.
resource "dibs_reservation" "solver" {
  depends_on = [dibs_resource_instance.node]

  request {
    selector {
      type     = dibs_resource_type.server.name
      quantity = 2
    }
  }
}

locals {
  placement = provider::dibs::placement_of(dibs_reservation.solver.allocations["default"])
  step = provider::dibs::launch(local.placement, {
    launcher      = "pbs_pals"
    ntasks        = 4
    cpus_per_task = 2
    gpus_per_node = 4
    gpu_env_var   = "CUDA_VISIBLE_DEVICES"
  })
}

# mpiexec -n 4 --ppn 2 --depth 2 --hosts gpu-01,gpu-02 --cpu-bind list:0,1:2,3
#   --env CUDA_VISIBLE_DEVICES=0,1,2,3 ./solver
output "command" {
  value = "${local.step.command} ./solver"
}
