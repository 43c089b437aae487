output "types" {
  description = "The name of each type, by name. A claim whose selector takes its type from here is created after the whole fleet, and destroyed before it."
  value       = { for name in concat(keys(dibs_resource_type.this), tolist(var.external_types)) : name => name }
  depends_on  = [dibs_resource_instance.this]
}

output "instance_ids" {
  description = "The id of each instance, by name."
  value       = { for instance in dibs_resource_instance.this : instance.name => instance.id }
}
