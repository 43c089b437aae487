locals {
  workflow = <<-YAML
    grains:
      greet:
        kind: shell
        spec:
          activities:
            deploy:
              commands:
                - echo {{ .resources.scopes[0].instance }}
  YAML

  # In practice, the allocations of a dibs_reservation.
  allocations = { scopes = [{ instance = "Ada's scope" }] }
}

# { commands = ["echo \"${DIBS_VALUE_1}\""], environment = { DIBS_VALUE_1 = "Ada's scope" }, order = 0 }
output "greet" {
  value = provider::dibs::blueprint_grains(local.workflow, {}, local.allocations).greet.deploy
}
