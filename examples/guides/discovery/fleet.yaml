types:
  - name: "server"
    attributes:
      - name: "rack"

instances:
  - name: "gpu-01"
    type: "server"
    cpu: 128
    memory: "2Ti"
    attributes:
      rack: "r1"
    devices:
      - model: "H100"
        count: 8
  - name: "ws-01"
    type: "server"
    cpu: 32
    memory: "256Gi"
    attributes:
      rack: "lab"
    devices:
      - model: "RTX_4090"
        class: "GPU"
        count: 2
