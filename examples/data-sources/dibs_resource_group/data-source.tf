data "dibs_resource_group" "replicas" {
  name = "replicas"

  # Needed only where the same configuration declares the group.
  depends_on = [dibs_resource_group.replicas]
}

output "hosts" {
  value = data.dibs_resource_group.replicas.allocations[*].instance
}
