resource "dibs_reservation" "solver" {
  depends_on = [dibs_resource_instance.node]

  request {
    resources {
      cpu = 4
      gpu = "L4:1"
    }
  }
}

locals {
  placement = provider::dibs::placement_of(dibs_reservation.solver.allocations["default"])
  step      = provider::dibs::launch(local.placement, { launcher = "single_node", gpu_env_var = "CUDA_VISIBLE_DEVICES" })
}

# env CUDA_VISIBLE_DEVICES=0 taskset -c 2-5 mpirun --bind-to none --host localhost:4 -n 4 ./solver
output "command" {
  value = "${local.step.command} ./solver"
}
