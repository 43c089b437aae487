# Applied with edited = false, beside forgotten.tf, holding 19 H100; then planned with true.
variable "edited" { default = false }

resource "terraform_data" "late" { triggers_replace = var.edited }

locals {
  one = { a = "H100:1" }
  before = {
    deleted   = local.one, replaced = local.one, relabelled = local.one, grown = local.one, unknown = local.one, shortened = local.one, spread = local.one
    pinned    = local.one
    shrunk    = { a = "H100:2" }
    exchanged = { a = "H100:2", b = "H100:1" }
  }
  after = merge({ for name, requests in local.before : name => requests if name != "deleted" }, {
    grown     = { a = "H100:2" }
    shrunk    = local.one
    exchanged = { a = "H100:1", b = "H100:4" }
    unknown   = { a = terraform_data.late.id != "" ? "H100:1" : "H100:2" }
  })
}

module "kept" { source = "./kept" }

resource "dibs_reservation" "r" {
  for_each = [local.before, local.after][var.edited ? 1 : 0]
  ttl      = var.edited && each.key == "shortened" ? "1h" : "2h"
  strategy = var.edited && each.key == "spread" ? "SPREAD" : "PACK"
  labels   = var.edited && each.key == "relabelled" ? { owner = "vision" } : null

  dynamic "request" {
    for_each = each.value
    content {
      name = request.key
      selector { instance = var.edited && each.key == "pinned" ? "gpu-01" : null }
      resources {
        cpu    = var.edited && each.key == "grown" ? "1" : "500m"
        memory = var.edited && each.key == "grown" ? "1Gi" : "900M"
        gpu    = request.value
      }
    }
  }
}

resource "dibs_resource_group" "fewer" {
  bundles = [for i in range(var.edited ? 1 : 2) : { "GPU/H100/count" = 1 }]
}

resource "dibs_resource_group" "more" {
  bundles = [for i in range(var.edited ? 2 : 1) : { "GPU/H100/count" = 1 }]
}

resource "dibs_resource_group" "ranked" {
  for_each = {
    exposed   = [{ priority = null, preemptible = null }, { priority = null, preemptible = true }]
    lowered   = [{ priority = null, preemptible = true }, { priority = -1, preemptible = true }]
    raised    = [{ priority = -1, preemptible = true }, { priority = null, preemptible = true }]
    protected = [{ priority = 1, preemptible = true }, { priority = 0, preemptible = false }]
  }

  bundles     = [{ CPU = 100 }]
  priority    = each.value[var.edited ? 1 : 0].priority
  preemptible = each.value[var.edited ? 1 : 0].preemptible
}
