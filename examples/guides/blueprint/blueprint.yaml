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
            - echo "opened ({{ .inputs.note }})" >> session.log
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
            - name: connect to each
              command: |
                {% for scope in .resources.scopes %}
                echo connected to {{ scope.attributes.address }} >> session.log
                {% endfor %}
        destroy:
          commands:
            - echo "disconnected $SCOPES" >> session.log
