locals {
  requests = provider::dibs::blueprint_requests(<<-YAML
    resources:
      scopes:
        selector:
          type: oscilloscope
          any-of:
            - attributes: [band: 1GHz]
            - attributes: [band: 4GHz]
    YAML
  , {})
}

# ["band in (1GHz, 4GHz)"]
output "where" {
  value = local.requests[0].selector.where
}
