terraform {
  required_version = ">= 1.8"

  required_providers {
    dibs = { source = "terraform.local/dibs/dibs" }
  }
}
