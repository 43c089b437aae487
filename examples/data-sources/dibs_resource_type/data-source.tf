data "dibs_resource_type" "server" {
  name = "server"

  # Needed only where the same configuration declares the type.
  depends_on = [dibs_resource_type.server]
}

output "attribute_names" {
  value = data.dibs_resource_type.server.attribute[*].name
}
