resource "dibs_resource_type" "licences" { name = "licences" }

resource "dibs_resource_instance" "matlab" {
  name = "matlab"
  type = dibs_resource_type.licences.name

  device {
    class = "CUSTOM"
    model = "matlab"
    count = 20
  }
}

resource "dibs_reservation" "simulation" {
  depends_on = [dibs_resource_instance.matlab]

  request {
    resources {
      device {
        class    = "CUSTOM"
        name     = "matlab"
        quantity = 2
      }
    }
  }
}
