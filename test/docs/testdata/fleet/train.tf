resource "dibs_reservation" "train" {
  name = "train"

  request {
    resources { gpu = "H100:2" }
  }

  depends_on = [dibs_resource_instance.gpu_01, dibs_resource_instance.gpu_02]
}
