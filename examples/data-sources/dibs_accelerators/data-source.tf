data "dibs_accelerators" "catalog" {}

output "h100_partitions" {
  value = data.dibs_accelerators.catalog.models["H100"].partitions
}

output "cards_of_80_gb_or_more" {
  value = [for name, model in data.dibs_accelerators.catalog.models : name if model.class == "GPU" && coalesce(model.memory_gb, 0) >= 80]
}
