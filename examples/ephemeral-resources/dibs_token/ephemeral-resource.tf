ephemeral "dibs_token" "smoke_test" {
  name    = "smoke-test"
  project = "default"
  ttl     = "1h"
}

# The command gets a member's token, which stops working when the apply ends.
resource "terraform_data" "smoke_test" {
  provisioner "local-exec" {
    command     = "test -n \"$DIBS_TOKEN\"" # In practice: dibs run --gpu 1 -- ./smoke-test
    environment = { DIBS_TOKEN = ephemeral.dibs_token.smoke_test.secret }
  }
}
