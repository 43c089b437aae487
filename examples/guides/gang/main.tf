provider "dibs" {
  list_cores = false # Plans show each node's cores as a range.
}

resource "dibs_reservation" "train" {
  depends_on = [dibs_resource_instance.node]
  strategy   = "STRICT_SPREAD"
  allow_move = false

  request {
    selector {
      quantity = 2
    }
    resources {
      cpu    = 16
      memory = "128Gi"
      gpu    = "H100:4"
    }
  }
}

locals {
  allocations = dibs_reservation.train.allocations["default"]
  gang        = provider::dibs::gang(local.allocations, { address_attribute = "ip" })
}

# env CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0,1,2,3 MASTER_ADDR=10.0.0.1 MASTER_PORT=29500
#   NNODES=2 NODE_RANK=1 NPROC_PER_NODE=4 WORLD_SIZE=8 taskset -c 0-15 torchrun --nnodes=2 --node_rank=1
#   --nproc_per_node=4 --master_addr=10.0.0.1 --master_port=29500 train.py
output "second_node" {
  value = "${local.gang.nodes[1].command} train.py"
}

output "hostfile" {
  value = local.gang.hostfile
}

output "inventory" {
  value = local.gang.ansible_inventory_json
}
