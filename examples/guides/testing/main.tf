module "team" {
  source = "../../../modules/team"

  name  = "vision"
  token = { ttl = "90d" }
  standing = {
    notebooks = { bundles = [{ "GPU/H100/count" = 2 }], selector = { type = module.fleet.types["server"] } }
  }
}

module "training" {
  source = "../../../modules/gang"

  project = module.team.project
  nodes   = 2
  cpu     = 8
  gpu     = "H100:2"
  launch  = { launcher = "slurm", cpus_per_task = 8 }
}

output "command" {
  value = "${module.training.command} ./train"
}
