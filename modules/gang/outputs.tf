output "argv" {
  description = "The launcher and its arguments. Append the program and its own."
  value       = local.launch.argv
}

output "command" {
  description = "`argv`, quoted for a POSIX shell."
  value       = local.launch.command
}

output "warnings" {
  description = "What the launcher will not enforce."
  value       = local.launch.warnings
}

output "placement" {
  description = "The nodes, with their cores and GPUs, for `provider::dibs::launch` with other options."
  value       = local.placement
}

output "reservation" {
  description = "The `id`, `allocations`, `totals`, `status` and `expires_at` of the reservation. Launch only while it is `active`."
  value       = { for key in ["id", "allocations", "totals", "status", "expires_at"] : key => dibs_reservation.this[key] }
}
