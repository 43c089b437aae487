resource "dibs_settings" "this" {
  queue_order = "fair"
}

resource "dibs_project" "vision" {
  name   = "vision"
  weight = 3
}

resource "dibs_project" "speech" {
  name = "speech"
}
