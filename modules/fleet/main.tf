# Everything below depends on the outputs of this module, which fail on a faulty
# file. So no plan, even one with -target, takes a misread instance for a removed one.
module "document" {
  source = "./document"

  yaml           = var.yaml
  external_types = var.external_types
}

resource "dibs_resource_type" "this" {
  for_each = module.document.fleet.types

  name           = each.key
  description    = try(each.value.description, null)
  needs_cleaning = try(each.value.needs_cleaning, null)
  cleaning_time  = try(each.value.cleaning_time, null)

  dynamic "attribute" {
    for_each = try([for a in each.value.attributes : a], [])
    content {
      name           = attribute.value.name
      type           = try(attribute.value.type, null)
      description    = try(attribute.value.description, null)
      required       = try(attribute.value.required, null)
      default        = try(attribute.value.default, null)
      allowed_values = try(attribute.value.allowed_values, null)
    }
  }
}

resource "dibs_resource_instance" "this" {
  for_each   = module.document.fleet.instances
  depends_on = [dibs_resource_type.this]

  name       = each.value.name
  type       = each.value.type
  attributes = try(each.value.attributes, null)
  cpu        = try(each.value.cpu, null)
  cores      = try(each.value.cores, null)
  memory     = try(each.value.memory, null)
  disk       = try(each.value.disk, null)
  drain      = try(each.value.drain, null)

  dynamic "device" {
    for_each = try([for d in each.value.devices : d], [])
    content {
      model           = device.value.model
      class           = try(device.value.class, null)
      count           = try(device.value.count, null)
      indices         = try(device.value.indices, null)
      uuids           = try(device.value.uuids, null)
      drained_indices = try(device.value.drained_indices, null)
      mig             = try(device.value.mig, null)
      shares          = try(device.value.shares, null)
      partition       = try(device.value.partition, null)
      slice           = try(device.value.slice, null)
      streams         = try(device.value.streams, null)
      memory          = try(device.value.memory, null)
    }
  }
}
