# Adds gpus = 2 and total_cores = 6. gpu_ids is null, since the GPUs lie on two nodes.
output "placement" {
  value = provider::dibs::placement({
    nodes           = ["gpu-01", "gpu-02"]
    cores           = [[4, 5, 6, 7], [4, 5]]
    gpu_ids_by_node = [[0], [3]]
  })
}
