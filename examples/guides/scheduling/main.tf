# Largest first, 4 + 3 and 3 + 2 + 2 would leave no room for the last bundle.
resource "dibs_resource_group" "gang" {
  depends_on = [dibs_resource_instance.node]
  bundles    = [for cards in [4, 3, 3, 2, 2, 2] : { "GPU/H100/count" = cards }]
}
