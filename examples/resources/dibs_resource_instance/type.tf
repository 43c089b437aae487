resource "dibs_resource_type" "server" {
  name = "server"

  attribute {
    name = "rack"
  }
}
