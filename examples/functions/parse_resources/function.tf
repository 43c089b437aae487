locals {
  worker = provider::dibs::parse_resources({
    cpu    = ["500m", 2]
    memory = "1.5Gi"
    gpu    = "L40s:2"
  })
}

# 1536
output "worker_memory_mib" {
  value = local.worker.memory_bytes / 1024 / 1024
}

# { class = "GPU", name = "L40s", partition = null, quantity = 2 }
output "worker_device" {
  value = local.worker.device
}
