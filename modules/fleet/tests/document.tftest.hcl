run "misspelt_keys_are_refused_at_every_level" {
  command = plan
  module { source = "./document" }

  variables {
    yaml = <<-YAML
      typs: []
      types:
        - name: server
          descripton: x
          attributes: [{ name: rack, requried: true }]
      instances:
        - name: a
          type: server
          memroy: 1Gi
          attributes: { rakc: r1 }
          devices: [{ modle: H100 }]
        - { name: b, type: sever }
    YAML
  }

  expect_failures = [output.fleet]
  assert {
    condition = [for p in local.problems : split(". ", p)[0]] == [
      "the file has the unknown key \"typs\"",
      "types[0] has the unknown key \"descripton\"",
      "types[0].attributes[0] has the unknown key \"requried\"",
      "instances[0] (\"a\") has the unknown key \"memroy\"",
      "instances[0] (\"a\").devices[0] has the unknown key \"modle\"",
      "instances[0] (\"a\").devices[0] has no model",
      "instances[1] (\"b\") has the type \"sever\", which is neither in types nor in external_types",
      "instances[0] (\"a\") has the attribute \"rakc\", which its type does not declare",
    ]
    error_message = join("\n", local.problems)
  }
}

run "a_new_instance_cannot_have_the_key_of_a_renamed_one" {
  command = plan
  module { source = "./document" }

  variables {
    yaml           = "instances: [{ name: b, key: a, type: server }, { name: a, type: server }]"
    external_types = ["server"]
  }

  expect_failures = [output.fleet]
  assert {
    condition     = startswith(one(local.problems), "The instances \"a\" and \"b\" both have the key \"a\"")
    error_message = join("\n", local.problems)
  }
}

run "text_that_yaml_would_change_is_refused" {
  command = plan
  module { source = "./document" }

  variables {
    yaml = <<-YAML
      types:
        - name: server
          attributes: [{ name: rack, allowed_values: [no, se] }, { name: "on", default: 1.10 }]
          cleaning_time: 10
      instances:
        - { name: no, type: server, attributes: { rack: 010 } }
        - { name: 1e3, type: server, attributes: { rack: 2024-01-01, on: x } }
        - { name: c, type: server, memory: 512, cores: 8, attributes: { rack: null } }
    YAML
  }

  expect_failures = [output.fleet]
  assert {
    condition = [for p in local.problems : split(". ", p)[0]] == [
      "types[0].cleaning_time must be text, and YAML reads it as 10",
      "types[0].attributes[0].allowed_values[0] must be text, and YAML reads it as false",
      "types[0].attributes[1].default must be text, and YAML reads it as 1.1",
      "instances[0] (false).attributes.rack must be text, and YAML reads it as 10",
      "instances[0] (false).name must be text, and YAML reads it as false",
      "instances[1] (1000).name must be text, and YAML reads it as 1000",
      "instances[2] (\"c\").attributes.rack must be text, and YAML reads it as null",
      "instances[2] (\"c\").cores must be text, and YAML reads it as 8",
      "instances[2] (\"c\").memory must be text, and YAML reads it as 512",
      "instances[1] (1000).attributes.rack must be text, and YAML reads it as the time \"2024-01-01T00:00:00Z\"",
      "instances[1] (1000) has the attribute \"true\", which its type does not declare",
    ]
    error_message = join("\n", local.problems)
  }
}

run "repeated_keys_and_names_are_refused" {
  command = plan
  module { source = "./document" }

  variables {
    yaml = <<-YAML
      types:
        - name: server
      instances:
        - name: a
          type: server
          devices:
            - model: T4
      # A dash is missing here.
          name: b
        - name: b
          type: server
    YAML
  }

  expect_failures = [output.fleet]
  assert {
    condition = [for p in local.problems : split(". ", p)[0]] == [
      "The key name is repeated in one mapping, at `name: b`",
      "2 instances are named \"b\"",
    ]
    error_message = join("\n", local.problems)
  }
}

run "wrong_shapes_are_refused" {
  command = plan
  module { source = "./document" }

  variables {
    yaml = <<-YAML
      types: { server: {} }
      instances:
        - gpu-01
        - { name: [a], type: null, devices: { model: H100 }, attributes: [rack] }
    YAML
  }

  expect_failures = [output.fleet]
  assert {
    condition = [for p in local.problems : split(". ", p)[0]] == [
      "instances[0] must be a mapping, with keys such as name.",
      "instances[1] ([\"a\"]) has no type",
      "the file.types must be a list, not a mapping.",
      "instances[1] ([\"a\"]).attributes must be a mapping, not a list.",
      "instances[1] ([\"a\"]).devices must be a list, not a mapping.",
      "instances[1] ([\"a\"]).name must be text, not a list.",
    ]
    error_message = join("\n", local.problems)
  }
}

run "a_file_without_instances_is_not_an_empty_fleet" {
  command = plan
  module { source = "./document" }

  variables {
    yaml = <<-YAML
      instances:
    YAML
  }

  expect_failures = [output.fleet]
  assert {
    condition = [for p in local.problems : split(". ", p)[0]] == [
      "the file has no instances",
    ]
    error_message = join("\n", local.problems)
  }
}
