resource "terraform_data" "late" {}

locals {
  late = terraform_data.late.id != ""
}

resource "dibs_resource_group" "g" {
  for_each = {
    plain            = { project = "lab", priority = null, preemptible = null, cards = 8 }
    urgent           = { project = "prod", priority = 10, preemptible = false, cards = 1 }
    sweep            = { project = "lab", priority = -5, preemptible = true, cards = 16 }
    unknown_priority = { project = "lab", priority = local.late ? 0 : 100, preemptible = true, cards = 1 }
    unknown_terms    = { project = "prod", priority = -5, preemptible = local.late, cards = local.late ? 1 : 16 }
    unnamed_project  = { project = null, priority = -5, preemptible = false, cards = 1 }
  }

  project     = each.value.project
  priority    = each.value.priority
  preemptible = each.value.preemptible
  bundles     = [{ "GPU/H100/count" = each.value.cards }]
}

resource "dibs_reservation" "inside" {
  resource_group = dibs_resource_group.g["sweep"].id
  priority       = -5
  request {
    resources { gpu = "H100:8" }
  }
}

resource "dibs_reservation" "whole" {
  project  = "prod"
  priority = -5
  request {
    selector { type = "oscilloscope" }
  }
}
