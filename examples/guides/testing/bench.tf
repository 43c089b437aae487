module "bench" {
  source = "../../../modules/blueprint"

  blueprint = <<-YAML
    spec_version: 2
    resources:
      scopes:
        selector: { type: ${module.fleet.types["oscilloscope"]} }
    outputs:
      scope:
        value: '{{ .resources.scopes[0].instance }}'
  YAML
}
