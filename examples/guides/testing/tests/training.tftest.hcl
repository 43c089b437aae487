mock_provider "dibs" {
  source = "../../../modules/mocks"
}

run "the_job_runs_on_the_reserved_nodes" {
  assert {
    condition     = strcontains(output.command, "mock-1,mock-2")
    error_message = "The command does not name the reserved nodes."
  }
}

# This reservation's request is named "scopes", so it needs allocations of its own.
override_resource {
  target = module.bench.dibs_reservation.this
  values = {
    expires_at = null
    allocations = {
      scopes = [{
        instance     = "scope-7", type = "oscilloscope", attributes = {}, devices = [], cores = []
        cpu_millis   = 0, cpu_limit_millis = null, disk_bytes = 0, shm_bytes = 0
        memory_bytes = 0, memory_limit_bytes = null
      }]
    }
  }
}

run "the_blueprint_uses_the_reserved_oscilloscope" {
  assert {
    condition     = module.bench.outputs["scope"] == "scope-7"
    error_message = "The blueprint does not name the reserved oscilloscope."
  }
}
