module "calibrate" {
  source = "../../../modules/blueprint"

  blueprint   = file("${path.module}/calibrate.yaml")
  reservation = module.bench.reservation
}
