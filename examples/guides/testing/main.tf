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
  cpu     = 16
  gpu     = "H100:4"
  launch  = { launcher = "slurm", ntasks = 8, cpus_per_task = 4 }
}

output "command" {
  value = "${module.training.command} ./train"
}
