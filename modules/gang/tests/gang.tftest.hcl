variables {
  nodes  = 2
  launch = { launcher = "slurm", ntasks = 4, cpus_per_task = 2 }
}

run "inventory" {
  module { source = "./tests/inventory" }
}

run "portions_lie_on_different_nodes_of_one_rack" {
  variables {
    cpu         = 4
    memory      = "8Gi"
    gpu         = "H100:2"
    colocate_by = "rack"
    name        = "solver"
    project     = "default"
    labels      = { owner = "vision" }
    wait        = "0s"
    ttl         = "1h"
    on_expiry   = "recreate"
  }

  assert {
    condition     = output.command == "srun -c 2 -n 4 -m arbitrary -w gpu-02,gpu-02,gpu-03,gpu-03 --exact --gpus=4" && join(" ", output.argv) == output.command
    error_message = "The command is ${output.command}."
  }
  assert {
    condition     = output.placement.total_cores == 8 && output.reservation.totals.memory_bytes == 16 * pow(2, 30) && length(output.warnings) > 0
    error_message = "The gang is not of the size asked for, or does not warn that Slurm picks its own cores."
  }
  assert {
    condition = jsonencode([for key in ["name", "labels", "wait", "ttl", "on_expiry"] : dibs_reservation.this[key]]) == jsonencode([
      "solver", { owner = "vision" }, "0s", "1h", "recreate",
    ])
    error_message = "The reservation differs from the variables."
  }
}

run "without_cpu_the_nodes_are_whole" {
  variables {
    nodes    = 1
    selector = { type = "server", instance = "gpu-01", attributes = { rack = "r1" } }
    launch   = { launcher = "pbs_pals", ntasks = 4, gpu_env_var = "CUDA_VISIBLE_DEVICES" }
  }

  assert {
    condition     = output.placement.nodes == tolist(["gpu-01"]) && output.placement.total_cores == 16 && output.placement.gpus == 4 && output.argv[0] == "mpiexec"
    error_message = "The gang does not have all of gpu-01."
  }
  assert {
    condition = jsonencode(dibs_reservation.this.request[0].selector) == jsonencode({
      type = "server", instance = "gpu-01", attributes = { rack = "r1" }, quantity = 1
    })
    error_message = "The selector differs from the variable."
  }
}

run "misspelt_keys_are_refused" {
  command = plan
  variables {
    selector = { atributes = { rack = "r1" } }
    launch   = { launcher = "slurm", n_tasks = 4 }
  }
  expect_failures = [var.selector, var.launch]
}

run "parts_of_nodes_and_cores_and_unknown_launchers_are_refused" {
  command = plan
  variables {
    nodes  = 1.5
    cpu    = 0.5
    launch = { launcher = "srun" }
  }
  expect_failures = [var.nodes, var.cpu, var.launch]
}

run "gpus_without_cores_are_refused" {
  command = plan
  variables {
    gpu = "H100:2"
  }
  expect_failures = [dibs_reservation.this]
}

run "shares_are_refused" {
  command = plan
  variables {
    cpu = 4
    gpu = "T4 shared:1"
  }
  expect_failures = [dibs_reservation.this]
}
