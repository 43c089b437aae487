resource "dibs_reservation" "forgotten" {
  request {
    resources { gpu = "H100:1" }
  }
}

resource "dibs_reservation" "expired" {
  ttl = "1ms"
  request {
    resources { gpu = "H100:1" }
  }
}
