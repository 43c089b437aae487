resource "dibs_settings" "this" {
  queue_order     = "fair"
  usage_half_life = "3d"
}
