terraform {
  required_providers {
    dibs       = { source = "terraform.local/dibs/dibs" }
    kubernetes = { source = "hashicorp/kubernetes", version = ">= 3.0" }
  }
}

resource "kubernetes_pod_v1" "serve" {
  metadata {
    name = "serve"
  }

  spec {
    node_selector = local.pod.node_labels

    affinity {
      node_affinity {
        required_during_scheduling_ignored_during_execution {
          node_selector_term {
            match_fields {
              key      = "metadata.name"
              operator = "In"
              values   = [local.pod.node_name]
            }
          }
        }
      }
    }

    container {
      name  = "main"
      image = "ubuntu:24.04"

      resources {
        requests = local.pod.requests
        limits   = local.pod.limits
      }

      dynamic "env" {
        for_each = local.pod.env
        content {
          name  = env.value.name
          value = env.value.value
        }
      }

      dynamic "volume_mount" {
        for_each = local.pod.shm_size_limit[*]
        content {
          name       = "dshm"
          mount_path = "/dev/shm"
        }
      }
    }

    dynamic "volume" {
      for_each = local.pod.shm_size_limit[*]
      content {
        name = "dshm"
        empty_dir {
          medium     = "Memory"
          size_limit = volume.value
        }
      }
    }

    dynamic "toleration" {
      for_each = local.pod.tolerations
      content {
        key      = toleration.value.key
        operator = toleration.value.operator
        effect   = toleration.value.effect
      }
    }
  }
}
