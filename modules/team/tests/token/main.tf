# The output token has a sensitive part, which Terraform refuses in a root module. So the tests call the module from here.
module "team" {
  source = "../.."

  name  = "speech"
  token = { owner = "pipeline", ttl = "90d" }
}

output "token" {
  value     = module.team.token
  sensitive = true
}
