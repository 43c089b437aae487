resource "dibs_project" "serving" {
  name         = "serving"
  max_priority = 50
}

resource "dibs_reservation" "hotfix" {
  project  = dibs_project.serving.name
  priority = 50
  wait     = "1h"
  ttl      = "4h"

  request {
    resources { gpu = "H100:8" }
  }

  depends_on = [dibs_resource_instance.node]
}
