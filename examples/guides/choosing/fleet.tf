resource "dibs_resource_instance" "node" {
  for_each = { for i in range(24) : format("gpu-%02d", i + 1) => i }

  name = each.key
  type = dibs_resource_type.server.name
  attributes = {
    spine  = "s${floor(each.value / 12) + 1}"
    rack   = "r${floor(each.value / 4) + 1}"
    driver = each.value % 4 == 0 ? "535.104.05" : "550.54.15"
    fabric = each.value < 12 ? "ib" : "roce"
  }

  device {
    model = each.value < 20 ? "H100" : "A100_80G"
    count = 8
  }
}
