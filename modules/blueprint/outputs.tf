output "reservation" {
  description = "The `id`, `allocations`, `starts_at` and `expires_at` of the reservation. What refers to it waits for the deploy commands, and is destroyed before the destroy commands run."
  value       = local.reservation
  depends_on  = [terraform_data.deploy]
}
