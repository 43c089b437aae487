provider "dibs" {
  list_cores = false
}

resource "dibs_reservation" "solver" {
  request {
    selector { instance = dibs_resource_instance.node.name }
  }
}

# "4-63,68-127"
output "cpuset" {
  value = dibs_reservation.solver.allocations["default"][0].attributes["dibs/cpuset"]
}
