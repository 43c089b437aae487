# Mock data for terraform test. Each claim is active, has no end, and holds the same on each of the nodes
# mock-1 and mock-2: 8 cores, 64Gi of memory and two H100. A mock cannot depend on what a claim asks for.
# Only attributes that no configuration can set are here, because OpenTofu refuses to mock one that is set.

mock_resource "dibs_reservation" {
  defaults = {
    owner        = "mock"
    origin       = "mock"
    status       = "active"
    expires_at   = null
    end_reason   = null
    preempted_at = null
    totals       = { instances = 0, cpu_millis = 16000, memory_bytes = 137438953472, disk_bytes = 0, ttl_seconds = null, devices = { H100 = 4 } }
    allocations = {
      default = [
        {
          instance           = "mock-1"
          type               = "server"
          attributes         = { rack = "r1", ip = "192.0.2.1" }
          cpu_millis         = 8000
          cpu_limit_millis   = null
          cores              = [0, 1, 2, 3, 4, 5, 6, 7]
          memory_bytes       = 68719476736
          memory_limit_bytes = null
          disk_bytes         = 0
          shm_bytes          = 0
          devices = [
            { class = "GPU", model = "H100", index = 0, uuid = null, partition = null, start = null, shared = false, fraction = 1 },
            { class = "GPU", model = "H100", index = 1, uuid = null, partition = null, start = null, shared = false, fraction = 1 },
          ]
        },
        {
          instance           = "mock-2"
          type               = "server"
          attributes         = { rack = "r1", ip = "192.0.2.2" }
          cpu_millis         = 8000
          cpu_limit_millis   = null
          cores              = [0, 1, 2, 3, 4, 5, 6, 7]
          memory_bytes       = 68719476736
          memory_limit_bytes = null
          disk_bytes         = 0
          shm_bytes          = 0
          devices = [
            { class = "GPU", model = "H100", index = 0, uuid = null, partition = null, start = null, shared = false, fraction = 1 },
            { class = "GPU", model = "H100", index = 1, uuid = null, partition = null, start = null, shared = false, fraction = 1 },
          ]
        },
      ]
    }
  }
}

mock_resource "dibs_resource_group" {
  defaults = {
    owner        = "mock"
    origin       = "mock"
    status       = "active"
    expires_at   = null
    end_reason   = null
    preempted_at = null
    totals       = { instances = 0, cpu_millis = 16000, memory_bytes = 137438953472, disk_bytes = 0, ttl_seconds = null, devices = { H100 = 4 } }
    effective_bundles = [
      { CPU = 8000, Memory = 65536, "GPU/H100/count" = 2 },
      { CPU = 8000, Memory = 65536, "GPU/H100/count" = 2 },
    ]
    allocations = [
      {
        instance           = "mock-1"
        type               = "server"
        attributes         = { rack = "r1", ip = "192.0.2.1" }
        cpu_millis         = 8000
        cpu_limit_millis   = null
        cores              = [0, 1, 2, 3, 4, 5, 6, 7]
        memory_bytes       = 68719476736
        memory_limit_bytes = null
        disk_bytes         = 0
        shm_bytes          = 0
        devices = [
          { class = "GPU", model = "H100", index = 0, uuid = null, partition = null, start = null, shared = false, fraction = 1 },
          { class = "GPU", model = "H100", index = 1, uuid = null, partition = null, start = null, shared = false, fraction = 1 },
        ]
      },
      {
        instance           = "mock-2"
        type               = "server"
        attributes         = { rack = "r1", ip = "192.0.2.2" }
        cpu_millis         = 8000
        cpu_limit_millis   = null
        cores              = [0, 1, 2, 3, 4, 5, 6, 7]
        memory_bytes       = 68719476736
        memory_limit_bytes = null
        disk_bytes         = 0
        shm_bytes          = 0
        devices = [
          { class = "GPU", model = "H100", index = 0, uuid = null, partition = null, start = null, shared = false, fraction = 1 },
          { class = "GPU", model = "H100", index = 1, uuid = null, partition = null, start = null, shared = false, fraction = 1 },
        ]
      },
    ]
  }
}

mock_resource "dibs_token" {
  defaults = {
    secret     = "dibs_mock"
    expires_at = null
  }
}
