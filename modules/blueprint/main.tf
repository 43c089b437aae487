# One sensitive input makes a function's whole result sensitive. Only the values need to be, and
# they are marked below whatever their source.
locals {
  requests = nonsensitive(provider::dibs::blueprint(var.blueprint, var.inputs)).requests
  grains   = nonsensitive(provider::dibs::blueprint_grains(var.blueprint, var.inputs, local.reservation.allocations))

  reservation = [
    for r in concat(dibs_reservation.this[*], var.reservation[*]) :
    { id = r.id, allocations = r.allocations, starts_at = r.starts_at, expires_at = r.expires_at }
  ][0]

  # A booking has no commands until it starts. Its status would not do, being unknown in a plan that edits it.
  started = alltrue([for start in local.reservation.starts_at[*] : timecmp(plantimestamp(), start) >= 0])
  lease   = { for end in local.reservation.expires_at[*] : "DIBS_RUN_EXPIRES_AT" => end }

  # The variables that run.sh reads, for each activity.
  commands = { for activity in ["deploy", "destroy"] : activity => merge(flatten([
    for name, grain in local.grains : [
      { "DIBS_RUN_${grain[activity].order}_GRAIN" = name },
      { for i, command in grain[activity].commands : "DIBS_RUN_${grain[activity].order}_COMMAND_${i}" => command },
    ] if local.started
  ])...) }
  values = { for activity in ["deploy", "destroy"] : activity => merge([
    for grain in local.grains : merge(
      { for agent in grain[activity].agent[*] : "DIBS_RUN_${grain[activity].order}_AGENT" => agent },
      { for name, value in grain[activity].environment : "DIBS_RUN_${grain[activity].order}_ENV_${name}" => value },
    )
  ]...) }

  deployment = {
    reservation = { id = local.reservation.id, allocations = local.reservation.allocations }
    working_dir = var.working_dir
    commands    = local.commands.deploy
    values      = sensitive(local.values)
  }
}

resource "dibs_reservation" "this" {
  count = var.reservation == null ? 1 : 0

  name        = var.name
  project     = var.project
  labels      = var.labels
  colocate_by = var.colocate_by
  wait        = var.wait
  ttl         = var.ttl
  starts_at   = var.starts_at
  on_expiry   = var.on_expiry

  dynamic "request" {
    for_each = local.requests
    content {
      name = request.value.name
      selector {
        type       = request.value.selector.type
        quantity   = request.value.selector.quantity
        attributes = request.value.selector.attributes
      }
    }
  }

  lifecycle {
    precondition {
      condition     = length(local.requests) > 0
      error_message = "The blueprint has no resources. Add some, or set reservation to the one that it runs against; { allocations = {} } stands for none."
    }
  }
}

# Terraform skips the destroy provisioner of a resource whose creation failed. This one is apart,
# and made first, so that a deployment that stopped halfway is still cleaned up.
resource "terraform_data" "destroy" {
  input            = merge(local.commands.destroy, var.destroy_after_expiry ? {} : local.lease)
  triggers_replace = local.deployment

  provisioner "local-exec" {
    when        = destroy
    interpreter = ["bash", abspath("${path.module}/run.sh")]
    command     = "destroy"
    working_dir = self.triggers_replace.working_dir
    environment = merge(self.input, nonsensitive(self.triggers_replace.values).destroy)
  }

  lifecycle {
    precondition {
      condition = var.reservation == null || alltrue([
        for setting in [var.name, var.project, var.ttl, var.starts_at, var.on_expiry, var.labels, var.colocate_by, var.wait] : setting == null
      ])
      error_message = "With reservation set, this module makes none, so name, project, ttl, starts_at, on_expiry, labels, colocate_by and wait would do nothing. Set them where the reservation is made."
    }
  }
}

resource "terraform_data" "deploy" {
  triggers_replace = terraform_data.destroy.id

  provisioner "local-exec" {
    interpreter = ["bash", abspath("${path.module}/run.sh")]
    command     = "deploy"
    working_dir = var.working_dir
    environment = merge(local.commands.deploy, local.values.deploy, local.lease)
  }
}
