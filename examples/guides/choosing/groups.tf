# Two replicas of two parts each. A replica lies in one rack, and no rack has both.
resource "dibs_reservation" "replicas" {
  depends_on = [dibs_resource_instance.node]

  request {
    selector { quantity = 4 }
    resources { gpu = 2 }
  }

  topology_level {
    attribute  = "rack"
    rule       = "distinct"
    group_size = 2
  }
}
