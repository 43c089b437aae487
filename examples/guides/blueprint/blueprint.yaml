spec_version: 2
description: Hold some oscilloscopes and log a session on them

inputs:
  band:
    default: 1GHz
    allowed-values: [500MHz, 1GHz]
  scopes:
    default: 1
  note:
    default: ''

resources:
  scopes:
    selector:
      type: oscilloscope
      quantity: '{{ .inputs.scopes }}'
      attributes:
        - band: '{{ .inputs.band }}'

grains:
  session:
    kind: shell
    spec:
      activities:
        deploy:
          commands:
            - command: |
                echo "opened ({{ .inputs.note }})" >> session.log
                export log="$PWD/session.log"
              outputs: [log]
        destroy:
          commands:
            - echo closed >> session.log

  connect:
    kind: shell
    depends-on: session
    spec:
      env-vars:
        - SCOPES: '{{ .resources.scopes | map: "instance" | join: "," }}'
      activities:
        deploy:
          commands:
            - |
              {% for scope in .resources.scopes %}
              echo connected to {{ scope.attributes.address }} >> {{ .grains.session.outputs.log }}
              {% endfor %}
        destroy:
          commands:
            - echo "disconnected $SCOPES" >> {{ .grains.session.outputs.log }}

outputs:
  log:
    value: '{{ .grains.session.outputs.log }}'
