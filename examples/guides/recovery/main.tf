resource "dibs_reservation" "train" {
  depends_on = [dibs_resource_instance.node]
  name       = "train"
  if_exists  = "take_over"

  request {
    resources {
      gpu = "H100:8"
    }
  }

  lifecycle {
    create_before_destroy = true
  }
}
