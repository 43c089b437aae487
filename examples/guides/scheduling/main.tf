resource "dibs_resource_type" "server" {
  name = "server"
}

resource "dibs_resource_instance" "node" {
  count  = 2
  name   = "gpu-0${count.index}"
  type   = dibs_resource_type.server.name
  cpu    = 64
  memory = "512Gi"

  device {
    model = "H100"
    count = 8
  }
}

# Largest first, 4 + 3 and 3 + 2 + 2 would leave no room for the last bundle.
resource "dibs_resource_group" "gang" {
  depends_on = [dibs_resource_instance.node]
  bundles    = [for cards in [4, 3, 3, 2, 2, 2] : { "GPU/H100/count" = cards }]
}

output "instances" {
  value = dibs_resource_group.gang.allocations[*].instance
}
