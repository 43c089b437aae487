output "reservation" {
  description = "The `id` and `allocations` of the reservation. What refers to it waits for the deploy commands, and is destroyed before the destroy commands run."
  value       = local.reservation
  depends_on  = [terraform_data.deploy]
}
