locals {
  # In practice: dibs_reservation.train.allocations["default"]
  allocations = [
    { instance = "gpu-01", attributes = { ip = "10.0.0.1" }, devices = [{ index = 0 }, { index = 1 }] },
    { instance = "gpu-02", attributes = { ip = "10.0.0.2" }, devices = [{ index = 0 }, { index = 1 }] },
  ]
  gang = provider::dibs::gang(local.allocations, { address_attribute = "ip" })
}

# torchrun --nnodes=2 --node_rank=1 --nproc_per_node=2 --master_addr=10.0.0.1 --master_port=29500
output "second_node" {
  value = join(" ", local.gang.nodes[1].torchrun)
}
