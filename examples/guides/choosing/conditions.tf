resource "dibs_reservation" "eval" {
  depends_on = [dibs_resource_instance.node]

  request {
    selector {
      where  = ["rack != r2", "driver >= 550.54"]
      prefer = ["fabric == ib"]
    }
    resources { gpu = 1 }
  }
}
