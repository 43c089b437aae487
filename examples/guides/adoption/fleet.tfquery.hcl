list "dibs_project" "all" {
  provider = dibs
}

list "dibs_resource_type" "all" {
  provider = dibs
}

list "dibs_resource_instance" "all" {
  provider = dibs
  limit    = 5000
}

list "dibs_resource_group" "all" {
  provider = dibs
}

list "dibs_reservation" "vision" {
  provider = dibs

  config {
    project = "vision"
  }
}
