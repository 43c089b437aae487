resource "dibs_project" "vision" {
  name        = "vision"
  description = "Computer vision research"
  max_ttl     = "7d"

  quota {
    cpu     = 512
    memory  = "4Ti"
    devices = { H100 = 16, T4 = 2.5 }

    instances_by_type = { board = 4 }
  }
}
