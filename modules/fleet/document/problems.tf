locals {
  key_problems = [for m in local.mappings : can(keys(m.value)) ? concat(
    [
      for key in keys(m.value) : "${m.at} has the unknown key ${jsonencode(key)}. Its keys are ${join(", ", keys(local.schema[m.kind]))}."
      if !contains(keys(local.schema[m.kind]), key) && !(m.kind == "file" && startswith(key, "x-"))
    ],
    [for key in local.required[m.kind] : "${m.at} has no ${key}. Add it." if try(m.value[key], null) == null],
  ) : ["${m.at} must be a mapping, with keys such as ${local.required[m.kind][0]}."]]

  # The provider reads "8" and "true" as well as 8 and true.
  sort_problems = [
    for v in [for v in local.values : merge(v, { sort = lookup(local.sorts, substr(v.json, 0, 1), "number") })] :
    v.wanted == "text" && contains(["number", "bool", "nothing"], v.sort) ?
    "${v.at} must be text, and YAML reads it as ${v.json}. Put it in quotes${endswith(v.at, ".memory") || endswith(v.at, ".disk") ? ", with a unit such as Gi" : endswith(v.at, ".cleaning_time") ? ", with a unit such as m" : ""}." :
    "${v.at} must be ${local.sort_names[v.wanted]}, not ${local.sort_names[v.sort]}."
    if v.sort != v.wanted && !(v.sort == "text" && contains(["number", "bool"], v.wanted))
  ]

  # YAML turns 2024-01-01 into a timestamp, which is text, but not the text in the file.
  timestamp          = "\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(?:Z|[+-]\\d\\d:\\d\\d)"
  written_timestamps = { for t in regexall(local.timestamp, local.text) : "\"${t}\"" => true... }
  date_problems = [
    for v in local.values : "${v.at} must be text, and YAML reads it as the time ${v.json}. Put it in quotes."
    if v.wanted == "text" && length(regexall("^\"${local.timestamp}\"$", v.json)) > 0 && !can(local.written_timestamps[v.json])
  ]

  name_problems = [
    [for name, same in local.types_by_name : "${length(same)} types are named ${jsonencode(name)}. Give each its own name." if length(same) > 1],
    [for name, same in local.instances_by_name : "${length(same)} instances are named ${jsonencode(name)}. Give each its own name." if length(same) > 1],
    [
      for key, same in local.instances_by_key : "The instances ${join(" and ", [for m in same : jsonencode(m.name)])} both have the key ${jsonencode(key)}, which by default is the name. Give the newer one a key of its own."
      if length(same) > 1
    ],
    [
      for m in local.mappings : "${m.at} has the type ${jsonencode(m.value.type)}, which is neither in types nor in external_types. Correct it, or declare it."
      if m.kind == "instance" && try(!contains(keys(local.types_by_name), tostring(m.value.type)) && !contains(var.external_types, tostring(m.value.type)), false)
    ],
    [for m in local.mappings : [
      for name in try(keys(m.value.attributes), []) : format(
        "%s has the attribute %s, which its type does not declare. It declares %s. Put quotes around a name that YAML reads otherwise, such as no or 010.",
        m.at, jsonencode(name), coalesce(join(", ", keys(local.attribute_sorts[m.value.type])), "none"),
      ) if try(!contains(keys(local.attribute_sorts[m.value.type]), name), false)
    ] if m.kind == "instance"],
  ]

  # Of a repeated key, yamldecode keeps the last, so one forgotten dash would lose
  # an instance. Repeats are found in the text: with each dash on a line of its own,
  # a mapping is the keys at one depth between two lines of less depth.
  key_line = "([\\w./-]+|\"[^\"\\n]*\"):(?: |$)"
  outline  = "\n${replace(replace(local.text, "/(?m)^ *#.*$/", ""), "/(?m)^( *)- /", "$1-\n$1  ")}"
  depths   = distinct([for m in regexall("(?m)^( *)${local.key_line}", local.outline) : length(m[0])])
  repeats = flatten([for depth in local.depths : [
    for lines in split("\u0000", depth == 0 ? local.outline : replace(local.outline, "/\\n {0,${depth - 1}}[^ \\n]/", "\u0000")) : [
      for key, rests in { for m in regexall("(?m)\\n {${depth}}${local.key_line}(.*)", lines) : m[0] => m[1]... } :
      { key = key, last = trimspace("${key}: ${rests[length(rests) - 1]}") } if length(rests) > 1
    ]
  ]])
  repeat_problems = [
    for r in local.repeats : "The key ${r.key} is repeated in one mapping, at `${r.last}`. Remove one, or start a new item with a dash."
    if !strcontains(local.all_text, "${r.key}:") # a line of a longer text is not a key
  ]
  all_text = join("\n", [for v in local.values : v.json if v.wanted == "text"])

  problems = flatten([local.repeat_problems, local.key_problems, local.sort_problems, local.date_problems, local.name_problems])
}
