# A CI job queues for up to half an hour, and its cards come back after two hours
# even if it never runs destroy.
resource "dibs_reservation" "ci" {
  ttl       = "2h"
  wait      = "30m"
  on_expiry = "recreate"

  request {
    resources {
      gpu = "H100:2"
    }
  }

  depends_on = [dibs_resource_instance.node]
}
