# By id, or by name.
terraform import dibs_resource_type.server server
