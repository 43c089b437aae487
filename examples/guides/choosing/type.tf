resource "dibs_resource_type" "server" {
  name = "server"

  attribute {
    name = "driver"
    type = "version"
  }
  attribute { name = "fabric" }
  attribute { name = "rack" }
  attribute { name = "spine" }
}
