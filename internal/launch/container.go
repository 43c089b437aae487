package launch

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// HideNVIDIA hides every NVIDIA card from a container. CUDA images set this
// variable to "all", which exposes every card where NVIDIA's runtime is the default.
var HideNVIDIA = Variable{Name: "NVIDIA_VISIBLE_DEVICES", Value: "void"}

// SharedMemory returns the size of a container's /dev/shm: the option shm if it is given, or else the grant's size.
func SharedMemory(r *Report, g Grant, option *api.Quantity) int64 {
	size := g.ShmBytes
	at := AtOptions.Field("shm")
	switch {
	case option == nil:
	case *option != "auto":
		var problems api.Problems
		size, problems = demand.Bytes(at, string(*option))
		r.Problems = append(r.Problems, problems...)
	case g.MemoryLimitBytes > 0:
		size = g.MemoryLimitBytes
	case size == 0:
		r.Failf(at, "No size for shared memory", `"auto" is the allocation's memory limit, `+
			`and this one has no memory. Reserve memory, or write a size such as "1Gi".`)
	}
	if 0 < size && size < Mebibyte {
		r.Warnf(`/dev/shm is only %s. A number without a unit is bytes; for MiB, write a size such as "128Mi".`,
			spell.Count(size, "byte"))
	}
	if 0 < g.MemoryLimitBytes && g.MemoryLimitBytes < size {
		r.Warnf("Shared memory counts within the memory limit, so at most %s of the %s in /dev/shm can be used.",
			spell.Bytes(g.MemoryLimitBytes), spell.Bytes(size))
	}
	return size
}

// WarnOfUnlimitedAmounts says what no container runtime can enforce of a grant's CPU and memory.
func WarnOfUnlimitedAmounts(r *Report, g Grant) {
	switch {
	case g.CPULimitMillis == 0:
		r.Warnf("No CPU was reserved, so the container's use of CPU is not limited.")
	case len(g.Cores) == 0:
		r.Warnf("Shared CPU is not pinned: the container may run on any core, also on others' exclusive ones. " +
			"Reserve whole cores to get your own.")
	}
	if g.MemoryLimitBytes == 0 {
		r.Warnf("No memory was reserved, so the container's use of memory is not limited.")
	}
}
