data "dibs_reservation" "serve" {
  name = "serve"

  # Needed only where the same configuration declares the reservation.
  depends_on = [dibs_reservation.serve]
}

output "host" {
  value = data.dibs_reservation.serve.allocations["default"][0].instance
}
