variable "yaml" {
  description = "The text of the fleet's YAML file."
  type        = string
}

variable "external_types" {
  description = "Resource types that are declared elsewhere."
  type        = set(string)
  default     = []
}
