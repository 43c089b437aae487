locals {
  spare = provider::dibs::blueprint(file("${path.module}/blueprint.yaml"), { band = "500MHz" })
}

resource "dibs_reservation" "spare" {
  dynamic "request" {
    for_each = local.spare.requests
    content {
      name = request.value.name
      selector {
        type       = request.value.selector.type
        quantity   = request.value.selector.quantity
        attributes = request.value.selector.attributes
      }
    }
  }

  depends_on = [dibs_resource_instance.scope]
}
