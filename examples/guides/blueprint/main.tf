module "bench" {
  source = "../../../modules/blueprint"

  blueprint = file("${path.module}/blueprint.yaml")
  inputs    = { scopes = 2, note = "Ada's $(board), rev. B" }
  labels    = { owner = "ada" }

  depends_on = [dibs_resource_instance.scope]
}

output "scopes" {
  value = module.bench.reservation.allocations["scopes"][*].instance
}

output "log" {
  value = nonsensitive(module.bench.outputs["log"])
}
