# Reads the file and lists its faults. A variable of an object type would drop a
# misspelt key, and turn no into "false" and 010 into "10", all without a word.
# What the values mean is left to the provider to check.

locals {
  # The keys of each kind of mapping, with the sort of value that each takes. An
  # attribute's values are of the sort that its own type says.
  schema = {
    file      = { types = "list", instances = "list" }
    type      = { name = "text", description = "text", attributes = "list", needs_cleaning = "bool", cleaning_time = "text" }
    attribute = { name = "text", type = "text", description = "text", required = "bool", default = "value", allowed_values = "list" }
    instance = {
      name = "text", type = "text", attributes = "mapping", cpu = "number", cores = "text", memory = "text", disk = "text", drain = "bool", devices = "list"
      key  = "text"
    }
    device = {
      model = "text", class = "text", count = "number", indices = "list", uuids = "list", drained_indices = "list"
      mig   = "bool", shares = "number", partition = "text", slice = "text", streams = "number", memory = "text"
    }
  }
  required = { file = ["instances"], type = ["name"], attribute = ["name"], instance = ["name", "type"], device = ["model"] }
  items    = { indices = "number", drained_indices = "number", uuids = "text", allowed_values = "value" }

  # Sorts of value, by the first character of their JSON. All else is a number.
  sorts          = { "\"" = "text", "{" = "mapping", "[" = "list", t = "bool", f = "bool", n = "nothing" }
  declared_sorts = { number = "number", bool = "bool" }
  sort_names     = { text = "text", number = "a number", bool = "true or false", list = "a list", mapping = "a mapping", nothing = "nothing" }

  text = replace(trimprefix(var.yaml, "\uFEFF"), "\r\n", "\n")

  # An error prints each string that its expression names, and the file would bury the cause.
  wrapped   = [local.text]
  decoded   = yamldecode(one(local.wrapped))
  types     = try(concat(local.decoded.types, []), [])
  instances = try(concat(local.decoded.instances, []), [])

  # Every mapping in the file, with where it is.
  mappings = flatten([
    { at = "the file", kind = "file", value = local.decoded, declared = "text" },
    [for i, t in local.types : [
      { at = "types[${i}]", kind = "type", value = t, declared = "text" },
      [for j, a in try(concat(t.attributes, []), []) : {
        at = "types[${i}].attributes[${j}]", kind = "attribute", value = a, declared = try(local.declared_sorts[a.type], "text")
      }],
    ]],
    [for i, m in local.instances : [
      { at = "instances[${i}]${try(" (${jsonencode(m.name)})", "")}", kind = "instance", value = m, declared = "text" },
      [for j, d in try(concat(m.devices, []), []) : {
        at = "instances[${i}]${try(" (${jsonencode(m.name)})", "")}.devices[${j}]", kind = "device", value = d, declared = "text"
      }],
    ]],
  ])

  types_by_name     = { for t in local.types : t.name => t... if can("${t.name} ") }
  instances_by_name = { for m in local.instances : m.name => m... if can("${m.name} ") }
  instances_by_key  = { for name, same in local.instances_by_name : try(coalesce(tostring(same[0].key)), name) => same[0]... }
  attribute_sorts = { for name, same in local.types_by_name : name => try({
    for a in same[0].attributes : a.name => try(local.declared_sorts[a.type], "text")
  }, {}) }

  # Every value in the file, with the sort that it should have.
  values = flatten([for m in local.mappings : [
    for key in try(keys(m.value), []) : [
      { at = "${m.at}.${key}", json = try(jsonencode(m.value[key]), "0"), wanted = replace(local.schema[m.kind][key], "value", m.declared) },
      [for i, item in try(concat(m.value[key], []), []) : {
        at = "${m.at}.${key}[${i}]", json = try(jsonencode(item), "0"), wanted = replace(local.items[key], "value", m.declared)
      } if contains(keys(local.items), key)],
      [for name in try(keys(m.value[key]), []) : {
        at = "${m.at}.${key}.${name}", json = try(jsonencode(m.value[key][name]), "0"), wanted = try(local.attribute_sorts[m.value.type][name], "text")
      } if key == "attributes"],
    ] if contains(keys(local.schema[m.kind]), key) && m.value[key] != null
  ]])
}
