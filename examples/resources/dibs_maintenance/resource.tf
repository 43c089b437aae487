resource "dibs_maintenance" "pdu" {
  name      = "r3-pdu"
  starts_at = "2031-01-11T08:00:00Z"
  duration  = "8h"
  reason    = "PDU swap"

  selector {
    attributes = { rack = "r3" }
  }
}

output "in_the_way" {
  value = dibs_maintenance.pdu.affected[*].name
}
