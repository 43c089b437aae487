output "fleet" {
  description = "The types by name, and the instances by key. An instance with no key has its name as its key."
  value = {
    types     = { for name, same in local.types_by_name : name => same[0] }
    instances = { for key, same in local.instances_by_key : key => same[0] }
  }

  precondition {
    condition = length(local.problems) == 0
    error_message = join("\n  - ", concat(
      ["The fleet's YAML cannot be used:"],
      slice(local.problems, 0, min(20, length(local.problems))),
      length(local.problems) > 20 ? ["and ${length(local.problems) - 20} more"] : [],
    ))
  }
}
