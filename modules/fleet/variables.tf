variable "yaml" {
  description = "The text of the fleet's YAML file, as from file(\"fleet.yaml\"). `dibs discover --to yaml` writes one."
  type        = string
  nullable    = false
}

variable "external_types" {
  description = "Resource types that instances may use though the file does not declare them. Pass the name attribute of each dibs_resource_type."
  type        = set(string)
  default     = []
  nullable    = false
}
