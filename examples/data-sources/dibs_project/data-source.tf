data "dibs_project" "default" {
  name = "default"
}

output "members_change_only_their_own_claims" {
  value = data.dibs_project.default.owners_only
}
