module "vision" {
  source     = "../../../modules/team"
  depends_on = [dibs_resource_instance.node]

  name   = "vision"
  quota  = { devices = { H100 = 24 } }
  labels = { owner = "vision" }
  standing = {
    notebooks = { bundles = [{ "GPU/H100/count" = 2 }], ttl = "7d", on_expiry = "recreate" }
  }
}

module "training" {
  source = "../../../modules/gang"

  project = module.vision.project
  labels  = { owner = "vision" }
  ttl     = "12h"
  nodes   = 2
  cpu     = 16
  gpu     = "H100:4"
  launch  = { launcher = "slurm", ntasks = 8, cpus_per_task = 4 }
}

output "command" {
  value = "${module.training.command} ./train"
}
