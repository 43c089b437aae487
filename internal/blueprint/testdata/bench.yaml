spec_version: 2
description: Measure a board at the café

inputs:
  band:
    type: string
    default: 1GHz
    allowed-values: [500MHz, 1GHz]
  scopes:
    type: string
    default: 2
    allowed-values: ["1", "2", "4"]
  firmware:
    default: 1.10
  agent:
    type: agent

resources:
  scopes:
    selector:
      type: oscilloscope
      quantity: '{{ .inputs.scopes }}'
      attributes:
        - band: '{{ .inputs.band }}'
        - channels: 4
        - serial: ''
  host:
    selector:
      quantity: 1

grains:
  measure:
    kind: shell
    depends-on: flash
    spec:
      agent:
        name: '{{ .inputs.agent }}'
      env-vars:
        - SCOPES: '{{ .resources.scopes | map: "instance" | join: "," }}'
        - RETRIES: 3
      activities:
        deploy:
          commands:
            - name: sweep
              command: |
                sweep --band {{ .inputs.band }} \
                  --label "mesuré on {{ .resources.host[0].instance }}"
        destroy:
          commands:
            - park '{{ .inputs.band }}'
  flash:
    kind: shell
    spec:
      activities:
        deploy:
          commands:
            - 'flash {{ .inputs.firmware }}'
