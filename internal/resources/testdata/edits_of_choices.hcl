# Applied with edited = false on the nodes n1 to n3 and n5, each in a rack of its own.
# Then n4 is added, n1 goes down, and it is applied with true.
variable "edited" { default = false }

resource "terraform_data" "late" { triggers_replace = var.edited }

locals {
  late = terraform_data.late.id != ""
  plain = {
    least    = 1, most = 5, where = null, prefer = null, strategy = "PACK", rule = null, group_size = null
    colocate = null, same_model = null, allow_move = null, on_degraded = null
  }
  three  = { most = 3, where = ["rack != r1"] }
  single = { most = null, where = ["rack != r1"] }
  # This has one of its parts on n1.
  apart = { strategy = "STRICT_SPREAD", most = 3 }

  # Each has the settings of the request a and of its claim, before and after the edit.
  edits = {
    same           = [local.three, local.three]
    preferring     = [local.three, merge(local.three, { prefer = ["rack == r4"] })]
    prefer_unknown = [local.three, merge(local.three, { prefer = [local.late ? "rack == r4" : "rack"] })]
    higher_most    = [local.three, merge(local.three, { most = 5 })]
    made_elastic   = [merge(local.single, { least = 3 }), merge(local.three, { most = 5 })]
    respelt        = [merge(local.single, { colocate = "rack" }), merge(local.single, { rule = "same" })]
    higher_least   = [merge(local.three, { most = 2 }), merge(local.three, { least = 3, most = 5 })]
    lower_most     = [local.three, merge(local.three, { most = 2 })]
    most_unknown   = [local.three, merge(local.three, { most = local.late ? 2 : 3 })]
    degraded       = [local.apart, merge(local.apart, { most = 2 })]
    repaired       = [local.apart, merge(local.apart, { on_degraded = "repair" })]
    levelled       = [local.single, merge(local.single, { rule = "distinct" })]
    level_unknown  = [merge(local.single, { rule = "same" }), merge(local.single, { rule = local.late ? "distinct" : "same" })]
    one_model      = [local.single, merge(local.single, { same_model = true })]
    pinned         = [local.single, merge(local.single, { rule = "fewest", allow_move = false })]
    regrouped = [
      merge(local.single, { rule = "distinct", group_size = 2 }),
      merge(local.single, { rule = "distinct", group_size = 2, least = 3 }),
    ]
  }
  settings = { for name, sides in local.edits : name => merge(local.plain, sides[var.edited ? 1 : 0]) }
}

resource "dibs_reservation" "r" {
  for_each = local.settings

  wait        = "0s"
  strategy    = each.value.strategy
  colocate_by = each.value.colocate
  same_model  = each.value.same_model
  allow_move  = each.value.allow_move
  on_degraded = each.value.on_degraded

  dynamic "topology_level" {
    for_each = each.value.rule[*]
    content {
      attribute  = "rack"
      rule       = topology_level.value
      group_size = each.value.group_size
    }
  }
  request {
    name = "a"
    selector {
      quantity     = each.value.least
      max_quantity = each.value.most
      where        = each.value.where
      prefer       = each.value.prefer
    }
    resources { cpu = "100m" }
  }
  request {
    name = "b"
    selector { where = ["rack != r1"] }
    resources { cpu = "100m" }
  }
}
