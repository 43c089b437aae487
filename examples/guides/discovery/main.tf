module "fleet" {
  source = "../../../modules/fleet"

  yaml = file("${path.module}/fleet.yaml")
}

resource "dibs_reservation" "train" {
  request {
    # Taking the type from the module puts this after the whole fleet.
    selector {
      type = module.fleet.types["server"]
    }
    resources {
      gpu = "H100:4"
    }
  }
}
