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

# The whole server, for an afternoon some time ahead.
resource "dibs_reservation" "maintenance" {
  starts_at = "2099-01-06T14:00:00+01:00"
  ttl       = "4h"

  request {
    selector {
      type = "server"
    }
  }

  depends_on = [dibs_resource_instance.node]
}
