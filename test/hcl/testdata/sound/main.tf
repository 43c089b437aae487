# 10.3 H100 in all: 4 in reservations, 0.3 in a group, and 3 in each of two modules.
resource "dibs_reservation" "small" {
  count  = 4
  ttl    = "1d12h"
  labels = { owner = "vision" }
  request {
    resources { gpu = "H100:1" }
  }
}

module "team" {
  for_each = toset(["a.b", "c\"]"])
  source   = "./team"
}

resource "dibs_resource_group" "pool" {
  strategy = "SPREAD"
  ttl      = "1h"
  labels   = { owner = "vision", ticket = " " }
  bundles  = [{ "GPU/H100/count" = 0.1 }, { "GPU/H100/count" = 0.2 }]
}

resource "dibs_reservation" "cut" {
  ttl    = "1h"
  labels = { owner = "vision" }
  request {
    name = "partition"
    resources {
      device {
        name      = "A100"
        partition = "1g.5gb"
        quantity  = 2
      }
    }
  }
  request {
    name = "share"
    resources { gpu = "T4 shared:1" }
  }
  request {
    name = "slice"
    resources {
      device {
        name      = "V5P"
        partition = "2x2x1"
      }
    }
  }
  request {
    name = "scope"
    selector { type = "oscilloscope" }
  }
}
