locals {
  service = <<-YAML
    grains:
      serve:
        kind: shell
        spec:
          activities:
            deploy:
              commands:
                - command: export port=5025
                  outputs: [port]
    outputs:
      address:
        value: '{{ .resources.scopes[0].instance }}:{{ .grains.serve.outputs.port }}'
  YAML

  # In practice, the allocations of a dibs_reservation, and the files in DIBS_OUTPUT_DIR.
  allocations = { scopes = [{ instance = "scope-1" }] }
  saved       = { "1" = "5025" }
}

# { address = "scope-1:5025" }
output "outputs" {
  value = provider::dibs::blueprint_outputs(local.service, {}, local.allocations, local.saved)
}
