locals {
  # Slurm takes one size for all nodes, so they must have equal allocations with exclusive cores and memory.
  allocation = local.allocations[0]

  # One task on each node, in order of rank, runs torchrun on all that was reserved there.
  srun = provider::dibs::launch(provider::dibs::placement_of(local.allocations), {
    launcher      = "slurm"
    cpus_per_task = local.allocation.cpu_millis / 1000
  })
}

# terraform output -raw sbatch | sbatch
output "sbatch" {
  value = <<-SCRIPT
    #!/bin/sh
    #SBATCH --nodelist=${join(",", local.gang.nodes[*].instance)}
    #SBATCH --nodes=${length(local.gang.nodes)}
    #SBATCH --ntasks-per-node=1
    #SBATCH --cpus-per-task=${local.allocation.cpu_millis / 1000}
    #SBATCH --gpus-per-node=${length(local.allocation.devices)}
    #SBATCH --mem=${floor(local.allocation.memory_bytes / 1048576)}M
    ${local.srun.command} sh -c '${join(" ", local.gang.nodes[0].torchrun)} --node_rank=$SLURM_PROCID train.py'
  SCRIPT
}
