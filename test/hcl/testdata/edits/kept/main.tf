terraform {
  required_providers {
    dibs = { source = "terraform.local/dibs/dibs" }
  }
}

resource "dibs_resource_group" "unchanged" {
  bundles = [{ "GPU/H100/count" = 2 }]
}

resource "dibs_reservation" "inside" {
  resource_group = dibs_resource_group.unchanged.id
  request {
    resources { gpu = "H100:1" }
  }
}
