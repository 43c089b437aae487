locals {
  bench = provider::dibs::blueprint(<<-YAML
    inputs:
      band:
        default: 1GHz
      count:
        allowed-values: [1, 2]
    resources:
      scopes:
        selector:
          type: oscilloscope
          quantity: '{{ .inputs.count }}'
          attributes:
            - band: '{{ .inputs.band }}'
    YAML
  , { count = 2 })
}

# { band = "1GHz", count = "2" }
output "inputs" {
  value = local.bench.inputs
}

# [{ name = "scopes", selector = { type = "oscilloscope", quantity = 2, attributes = { band = "1GHz" } } }]
output "requests" {
  value = local.bench.requests
}
