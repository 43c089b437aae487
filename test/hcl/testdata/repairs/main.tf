variable "edited" {
  default = false
}

resource "dibs_resource_group" "gang" {
  bundles     = [{ "GPU/H100/count" = 1 }, { "GPU/H100/count" = 1 }]
  strategy    = "STRICT_SPREAD"
  ttl         = "1h"
  on_degraded = "repair"
}

resource "dibs_reservation" "r" {
  for_each = { same = 1, grown = var.edited ? 2 : 1 }

  strategy    = "STRICT_SPREAD"
  ttl         = "1h"
  on_degraded = "repair"

  request {
    name = "workers"
    selector { quantity = 2 }
    resources { gpu = "H100:${each.value}" }
  }
}

resource "dibs_maintenance" "fans" {
  count = var.edited ? 1 : 0

  name      = "fans"
  starts_at = "2099-01-09T08:00:00Z"
  duration  = "8h"
}
