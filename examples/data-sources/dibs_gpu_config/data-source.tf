data "dibs_gpu_config" "workstation" {
  backend    = "docker"
  device_ids = ["2", "3"]
  shm_size   = 2048
  ulimits    = { memlock = -1 }
}

# --gpus 'driver=nvidia,"device=2,3"' --shm-size 2048m --ulimit memlock=-1:-1
output "docker_arguments" {
  value = data.dibs_gpu_config.workstation.docker.shell_args
}

data "dibs_gpu_config" "cluster" {
  backend   = "kubernetes"
  gpu_count = 4
  driver    = "amd"
}

# { "amd.com/gpu" = "4" }
output "pod_limits" {
  value = data.dibs_gpu_config.cluster.kubernetes.limits
}
