data "dibs_usage" "november" {
  month     = "2026-11"
  time_zone = "Europe/Berlin"
  group_by  = ["project", "model"]
}

output "card_hours" {
  value = {
    for item in data.dibs_usage.november.items : "${item.project}/${item.model}" => item.card_hours
  }
}

output "all_card_hours" {
  value = data.dibs_usage.november.total.card_hours
}
