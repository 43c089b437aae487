locals {
  grants = concat(
    [for i, got in dibs_resource_group.pretrain.allocations : { claim = dibs_resource_group.pretrain.name, part = "bundle ${i}", got = got }],
    [for name, got in dibs_reservation.power_trace.allocations : { claim = dibs_reservation.power_trace.name, part = name, got = got[0] }],
  )
  row  = "%-12s %-9s %-9s %-6s %-7s %s"
  h100 = data.dibs_capacity.after.models["H100"]
}

output "summary" {
  description = "Who got what."
  value = join("\n", concat(
    [format(local.row, "CLAIM", "PART", "INSTANCE", "CORES", "MEMORY", "DEVICES")],
    [for g in local.grants : format(
      local.row, g.claim, g.part, g.got.instance,
      length(g.got.cores) > 0 ? length(g.got.cores) : "-",
      g.got.memory_bytes > 0 ? "${g.got.memory_bytes / pow(2, 30)}Gi" : "-",
      length(g.got.devices) > 0 ? "${g.got.devices[0].model} ${join(",", g.got.devices[*].index)}" : "-",
    )],
    ["", "H100: ${local.h100.held} of ${local.h100.total} held, at most ${local.h100.most_free_on_one_instance} free on one server.", ""],
  ))
}
