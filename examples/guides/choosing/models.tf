resource "dibs_reservation" "serve" {
  depends_on = [dibs_resource_instance.node]

  request {
    name = "model"
    resources {
      device {
        names    = ["H100", "A100_80G"]
        quantity = 2
      }
    }
  }

  request {
    name = "embeddings"
    resources {
      device { min_memory = "40Gi" }
    }
  }
}
