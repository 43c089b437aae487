data "dibs_resource_instances" "servers" {
  selector {
    type  = "server"
    where = ["@instance != gpu-spare"]
  }

  # Needed only where the same configuration declares the fleet.
  depends_on = [dibs_resource_instance.node]
}

output "holders" {
  value = { for server in data.dibs_resource_instances.servers.instances : server.name => server.holders[*].name }
}
