dibs:
  max_devices: { H100: 16, A100/1g.5gb: 7 }
  allowed_models: [H100, A100]
  whole_instance_types: [oscilloscope]
  allowed_strategies: [PACK, STRICT_PACK, STRICT_SPREAD]
  require_ttl: true
  max_ttl: 7d
  required_labels: [owner]
  max_priority: 10
  preemptible_above: 8
  require_known_group: true
  protect_holds: true
  allow_release: []
