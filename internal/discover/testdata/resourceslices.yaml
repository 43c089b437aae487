apiVersion: v1
items:
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: a-gpu.nvidia.com-new
  spec:
    devices:
    - attributes:
        productName: {string: NVIDIA A100-SXM4-40GB}
        type: {string: gpu}
        uuid: {string: GPU-000000c1-1111-2222-3333-444455556666}
        driverVersion: {version: 580.95.5}
      capacity:
        memory: {value: 40Gi}
      name: gpu-1
    - attributes:
        parentUUID: {string: GPU-000000c2-1111-2222-3333-444455556666}
        productName: {string: NVIDIA A100-SXM4-40GB}
        profile: {string: 3g.20gb}
        type: {string: mig}
        uuid: {string: MIG-000000d0-1111-2222-3333-444455556666}
      name: gpu-2-mig-3g20gb-9-0
    - attributes:
        parentUUID: {string: GPU-000000c2-1111-2222-3333-444455556666}
        productName: {string: NVIDIA A100-SXM4-40GB}
        profile: {string: 3g.20gb}
        type: {string: mig}
        uuid: {string: MIG-000000d1-1111-2222-3333-444455556666}
      name: gpu-2-mig-3g20gb-9-4
    - attributes:
        productName: {string: NVIDIA A100-SXM4-40GB}
        type: {string: gpu}
        uuid: {string: GPU-000000c0-1111-2222-3333-444455556666}
      name: gpu-0
    driver: gpu.nvidia.com
    nodeName: a
    pool: {generation: 2, name: a, resourceSliceCount: 1}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: a-gpu.nvidia.com-old
  spec:
    devices:
    - attributes:
        productName: {string: NVIDIA A100-SXM4-40GB}
        type: {string: gpu}
        uuid: {string: GPU-000000ff-1111-2222-3333-444455556666}
      name: gpu-0
    driver: gpu.nvidia.com
    nodeName: a
    pool: {generation: 1, name: a, resourceSliceCount: 1}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: a-compute-domain.nvidia.com
  spec:
    devices:
    - attributes:
        id: {int: 0}
        type: {string: channel}
      name: channel-0
    driver: compute-domain.nvidia.com
    nodeName: a
    pool: {generation: 1, name: a, resourceSliceCount: 1}
kind: List
metadata:
  resourceVersion: ""
