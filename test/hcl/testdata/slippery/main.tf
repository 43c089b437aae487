resource "terraform_data" "late" {}

locals {
  late = terraform_data.late.id != ""
}

resource "dibs_reservation" "unknown_size" {
  ttl = "2h"
  request {
    resources { gpu = local.late ? "H100:8" : "H100:1" }
  }
}

resource "dibs_reservation" "unknown_requests" {
  ttl = "1h"
  dynamic "request" {
    for_each = local.late ? [1] : []
    content {
      resources { gpu = "H100:8" }
    }
  }
}

resource "dibs_resource_group" "unknown_terms" {
  ttl      = local.late ? "1h" : null
  strategy = local.late ? "PACK" : "None"
  bundles  = [{ CPU = 1000 }]
}

resource "dibs_resource_group" "pattern" {
  bundles = [{ "GPU/H.+/count" = 1 }]
}

resource "dibs_reservation" "bare_count" {
  ttl = "1h"
  request {
    resources { gpu = 8 }
  }
}

resource "dibs_reservation" "whole" {
  for_each = { other = "server", none = null, unknown = local.late ? "server" : "oscilloscope" }
  ttl      = "1h"
  request {
    selector { type = each.value }
  }
}

resource "dibs_reservation" "in_a_foreign_group" {
  ttl            = "1h"
  resource_group = "7d5c0f0e-52a4-4a3c-9a55-0d1c8a3e6b11"
  request {
    resources { gpu = "H100:1" }
  }
}

resource "dibs_reservation" "maybe_inside" {
  ttl            = "1h"
  resource_group = local.late ? null : dibs_resource_group.pattern.id
  request {
    resources { gpu = "H100:1" }
  }
}

resource "dibs_reservation" "only_if_active" {
  ttl            = "1h"
  resource_group = dibs_resource_group.pattern.status == "active" ? dibs_resource_group.pattern.id : null
  request {
    resources { gpu = "H100:1" }
  }
}

resource "dibs_reservation" "by_its_id" {
  ttl            = "1h"
  resource_group = dibs_resource_group.pattern.id == "" ? dibs_resource_group.pattern.id : null
  request {
    resources { gpu = "H100:1" }
  }
}

resource "dibs_reservation" "by_each_value" {
  for_each       = { a = { outside = local.late } }
  ttl            = "1h"
  resource_group = each.value.outside ? null : dibs_resource_group.pattern.id
  request {
    resources { gpu = "H100:1" }
  }
}

# This one is surely inside its group, and so does not count.
resource "dibs_reservation" "keyed" {
  for_each       = { a = { group = "x" } }
  resource_group = dibs_resource_group.several[each.value.group].id
  request {
    resources { gpu = "H100:1" }
  }
}

resource "dibs_resource_group" "several" {
  for_each = toset(["x"])
  ttl      = "1h"
  bundles  = [{ CPU = 1000 }]
}
