terraform {
  required_providers {
    dibs = { source = "terraform.local/dibs/dibs" }
  }
}

resource "dibs_resource_group" "own" {
  ttl     = "1h"
  labels  = { owner = "vision" }
  bundles = [{ "GPU/H100/count" = 3, CPU = 2000 }]
}

resource "dibs_reservation" "inside" {
  for_each       = toset(["H100:1", "2"])
  resource_group = dibs_resource_group.own.id
  labels         = { owner = "vision" }
  request {
    resources { gpu = each.key }
  }
}
