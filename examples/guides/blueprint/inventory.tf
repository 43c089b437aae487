terraform {
  required_providers {
    dibs = { source = "terraform.local/dibs/dibs" }
  }
}

resource "dibs_resource_type" "oscilloscope" {
  name = "oscilloscope"

  attribute {
    name = "band"
  }
  attribute {
    name = "address"
  }
}

resource "dibs_resource_instance" "scope" {
  for_each = { scope-1 = "1GHz", scope-2 = "1GHz", scope-3 = "500MHz" }

  name       = each.key
  type       = dibs_resource_type.oscilloscope.name
  attributes = { band = each.value, address = "${each.key}.lab.example" }
}
