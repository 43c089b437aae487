output "reservation" {
  description = "The `id`, `allocations`, `starts_at` and `expires_at` of the reservation. What refers to it waits for the deploy commands, and is destroyed before the destroy commands run."
  value       = local.reservation
  depends_on  = [terraform_data.deploy]
}

output "outputs" {
  description = "The blueprint's top-level `outputs`, as text. They are sensitive, because a command may put a secret in one."
  value       = provider::dibs::blueprint_outputs(var.blueprint, var.inputs, local.reservation.allocations, local.saved_outputs)
  sensitive   = true
}
