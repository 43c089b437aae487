# Applied with edited = false on six nodes of eight H100 in one rack, and then planned with true.
variable "edited" { default = false }

locals {
  plain = { least = 1, most = null, where = null, prefer = null, names = ["H100", "A100"], cpu = "500m" }
  # Each is a request before and after the edit.
  edits = {
    preferring = [{}, { prefer = ["rack == r1"] }]
    widened    = [{ most = 2 }, { most = 3 }]
    grown      = [{ most = 2 }, { least = 2, cpu = "1", prefer = ["rack"] }]
    narrowed   = [{ most = 3 }, { most = 2 }]
    filtered   = [{}, { where = ["rack == r1"] }]
    reordered  = [{}, { names = ["A100", "H100"] }]
    levelled   = [{}, {}]
    one_model  = [{}, {}]
  }
}

resource "dibs_reservation" "r" {
  for_each   = { for name, sides in local.edits : name => merge(local.plain, sides[var.edited ? 1 : 0]) }
  same_model = var.edited && each.key == "one_model" ? true : null

  dynamic "topology_level" {
    for_each = var.edited && each.key == "levelled" ? ["rack"] : []
    content {
      attribute = topology_level.value
      rule      = "fewest"
    }
  }
  request {
    selector {
      quantity     = each.value.least
      max_quantity = each.value.most
      where        = each.value.where
      prefer       = each.value.prefer
    }
    resources {
      cpu = each.value.cpu
      device { names = each.value.names }
    }
  }
}

resource "dibs_reservation" "regrouped" {
  topology_level {
    attribute  = "rack"
    rule       = "fewest"
    group_size = 2
  }
  dynamic "request" {
    for_each = { a = var.edited ? 3 : 1, b = 1 }
    content {
      name = request.key
      selector { quantity = request.value }
      resources { cpu = "100m" }
    }
  }
}

resource "dibs_resource_group" "preferring" {
  bundles = [{ CPU = var.edited ? 200 : 100 }]
  selector { prefer = var.edited ? ["rack"] : null }
}

resource "dibs_reservation" "new" {
  count = var.edited ? 1 : 0

  dynamic "request" {
    for_each = ["a", "b"]
    content {
      name = request.value
      resources {
        device {
          min_memory = "500Gi"
          quantity   = 2
        }
      }
    }
  }
  request {
    name = "cards"
    selector { instance = "gpu-0" }
    resources {
      device {
        name    = "H100"
        indices = [6, 7]
      }
    }
  }
  request {
    name = "seats"
    resources {
      device {
        name  = "matlab"
        class = "CUSTOM"
      }
    }
  }
  request {
    name = "whole"
    selector { where = ["@instance == gpu-5"] }
  }
}

resource "dibs_reservation" "beside_a_choice" {
  count = var.edited ? 1 : 0

  request {
    name = "named"
    resources {
      device { names = ["A100"] }
    }
  }
  request {
    name = "bare"
    resources { gpu = 1 }
  }
}
