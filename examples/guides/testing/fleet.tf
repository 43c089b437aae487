module "fleet" {
  source = "../../../modules/fleet"

  yaml = <<-YAML
    types:
      - name: server
      - name: oscilloscope
    instances:
      - { name: gpu-01, type: server, cpu: 64, memory: 512Gi, devices: [{ model: H100, count: 8 }] }
      - { name: gpu-02, type: server, cpu: 64, memory: 512Gi, devices: [{ model: H100, count: 8 }] }
      - { name: scope-01, type: oscilloscope }
  YAML
}
