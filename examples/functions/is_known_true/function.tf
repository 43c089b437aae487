# The input stays as it was when the resource was created.
resource "terraform_data" "setup" {
  input = true

  lifecycle {
    ignore_changes = [input]
  }
}

# Without the function, terraform import would refuse this count until the setup has been applied.
resource "terraform_data" "extra" {
  count = provider::dibs::is_known_true(terraform_data.setup.input) ? 1 : 0
}

# 1
output "extras" {
  value = length(terraform_data.extra)
}
