run "every_key_reaches_the_provider" {
  variables {
    yaml = <<-YAML
      x-node: &node { type: server, memory: 960Gi }
      types:
        - name: server
          description: |
            note: one
            note: two
          needs_cleaning: true
          cleaning_time: 10m
          attributes:
            - { name: rack, required: true, description: Where it stands }
            - { name: nics, type: number, default: 2, allowed_values: [2, 4] }
            - { name: "no", type: bool }
            - { name: driver, type: version, default: "550.10" }
      instances:
        - <<: *node
          name: "010"
          cores: 4-63
          disk: 4T
          drain: yes
          attributes: { rack: "1e3", nics: 4, "no": off }
          devices:
            - { model: H100, count: 2, indices: [2, 3], drained_indices: [3], uuids: [GPU-a, GPU-b], streams: 8 }
            - { model: A30, class: GPU, mig: true, indices: [0] }
            - { model: T4, shares: 4, indices: [1] }
        - <<: *node
          name: tpu
          cpu: 8
          attributes:
            rack: "2024-01-01T00:00:00Z"
          devices:
            - { model: V5P, count: 4, partition: 2x2x2, slice: a }
            - { model: warboy, class: NPU, memory: 16Gi }
            - { model: matlab, class: CUSTOM, count: 20 }
    YAML
  }

  assert {
    condition = jsonencode([for a in dibs_resource_type.this["server"].attribute : [a.name, a.type, a.required, a.default, a.allowed_values, a.description]]) == jsonencode([
      ["rack", "string", true, null, null, "Where it stands"], ["nics", "number", false, "2", ["2", "4"], null], ["no", "bool", false, null, null, null],
      ["driver", "version", false, "550.10", null, null],
    ]) && dibs_resource_type.this["server"].description == "note: one\nnote: two\n"
    error_message = "The type differs from the file."
  }
  assert {
    condition     = dibs_resource_type.this["server"].needs_cleaning && dibs_resource_type.this["server"].cleaning_time == "10m"
    error_message = "The type is not cleaned as the file says."
  }
  assert {
    condition = jsonencode([for i in dibs_resource_instance.this : [i.name, i.cpu, i.cores, i.memory, i.disk, i.drain, i.attributes]]) == jsonencode([
      ["010", null, "4-63", "960Gi", "4T", true, { rack = "1e3", nics = "4", no = "false" }],
      ["tpu", 8, null, "960Gi", null, false, { rack = "2024-01-01T00:00:00Z" }],
    ])
    error_message = "The instances differ from the file."
  }
  assert {
    condition = jsonencode([for d in flatten(values(dibs_resource_instance.this)[*].device) : [
      d.model, d.class, d.count, d.indices, d.drained_indices, d.uuids, d.streams, d.mig, d.shares, d.partition, d.slice,
      ]]) == jsonencode([
      ["H100", null, 2, [2, 3], [3], ["GPU-a", "GPU-b"], 8, false, null, null, null],
      ["A30", "GPU", 1, [0], null, null, 110, true, null, null, null],
      ["T4", null, 1, [1], null, null, 110, false, 4, null, null],
      ["V5P", null, 4, null, null, null, 110, false, null, "2x2x2", "a"],
      ["warboy", "NPU", 1, null, null, null, 110, false, null, null, null],
      ["matlab", "CUSTOM", 20, null, null, null, 110, false, null, null, null],
    ]) && dibs_resource_instance.this["tpu"].device[1].memory == "16Gi"
    error_message = "The devices differ from the file."
  }
  assert {
    condition     = output.types == { server = "server" } && output.instance_ids["tpu"] == dibs_resource_instance.this["tpu"].id
    error_message = "The outputs do not describe the fleet."
  }
}

run "an_instance_with_a_key_is_renamed_in_place" {
  variables {
    yaml = <<-YAML
      types:
        - { name: server, attributes: [{ name: old_id }] }
      instances:
        - name: renamed
          key: tpu
          type: server
          attributes: { old_id: "${run.every_key_reaches_the_provider.instance_ids["tpu"]}" }
    YAML
  }

  assert {
    condition     = output.instance_ids == { renamed = dibs_resource_instance.this["tpu"].attributes["old_id"] }
    error_message = "The instance has not kept its id."
  }
}

run "a_file_from_windows_may_use_an_external_type" {
  command = plan

  variables {
    yaml           = "\uFEFFinstances:\r\n- name: scope-1\r\n  type: scope\r\n- name: scope-2\r\n  type: scope\r\n"
    external_types = ["scope"]
  }

  assert {
    condition     = keys(dibs_resource_instance.this) == ["scope-1", "scope-2"] && output.types == { scope = "scope" }
    error_message = "The instances differ from the file."
  }
}
