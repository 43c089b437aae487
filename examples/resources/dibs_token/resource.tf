resource "dibs_project" "speech" {
  name = "speech"
}

resource "dibs_token" "ci" {
  name    = "speech-ci"
  project = dibs_project.speech.name
  owner   = "speech-pipeline"
  ttl     = "90d"
}

# terraform output -raw ci_token
output "ci_token" {
  value     = dibs_token.ci.secret
  sensitive = true
}
