# By id, or by name.
terraform import dibs_resource_instance.node gpu-01
