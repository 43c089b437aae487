resource "dibs_resource_type" "server" {
  name        = "server"
  description = "GPU node"

  attribute {
    name     = "rack"
    required = true
  }
  attribute {
    name           = "fabric"
    allowed_values = ["ib", "roce"]
    default        = "ib"
  }
  attribute {
    name        = "nics"
    type        = "number"
    description = "Ports on the compute fabric"
  }
  attribute {
    name = "driver"
    type = "version" # So a claim can ask for "driver >= 550.54".
  }
}

resource "dibs_resource_type" "board" {
  name           = "board"
  description    = "Development board, reflashed between users"
  needs_cleaning = true
  cleaning_time  = "10m"
}
