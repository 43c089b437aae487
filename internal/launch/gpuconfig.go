package launch

import (
	"math"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The backends of a [GPUConfig].
const (
	BackendDocker     = "docker"
	BackendKubernetes = "kubernetes"
)

const (
	allGPUs    = -1
	mostShmMiB = math.MaxInt64 / mebibyte

	atGPUCount  api.Path = "/gpu_count"
	atDeviceIDs api.Path = "/device_ids"
	atDriver    api.Path = "/driver"
)

// GPUConfig is the GPU settings of a container, given outright and not by an allocation.
type GPUConfig struct {
	Backend   string           `json:"backend"`
	Count     int64            `json:"gpu_count"` // -1 for all
	DeviceIDs []string         `json:"device_ids"`
	ShmMiB    int64            `json:"shm_size"`
	Ulimits   map[string]int64 `json:"ulimits"`
	Driver    Driver           `json:"driver"`
}

// Driver is spelled as one vendor's name, or for each backend. What is left out is NVIDIA's.
type Driver struct {
	Vendor     *string `json:"-"`
	Docker     *string `json:"docker"`
	Kubernetes *string `json:"kubernetes"` // an extended resource
}

func (d Driver) docker() string { return ptr.Deref(d.Docker, ptr.Deref(d.Vendor, nvidiaDriver)) }

func (d Driver) kubernetes() string {
	if d.Vendor != nil {
		return *d.Vendor + ".com/gpu"
	}
	return ptr.Deref(d.Kubernetes, catalog.KubernetesResource(api.GPU))
}

// Check reports every problem that can be told without the unknown fields.
func (g GPUConfig) Check(unknown demand.Unknown) api.Problems {
	r := report{unknown: unknown}
	choice(&r, "/backend", "backend", g.Backend, BackendDocker, BackendKubernetes)
	r.gpuCount(g)
	r.deviceIDs(g)
	if g.ShmMiB < 0 || g.ShmMiB > mostShmMiB {
		r.failf("/shm_size", "Invalid shared memory size", "The size is %d. Write a number of MiB up to %s, or 0 for the runtime's default.", g.ShmMiB, spell.Int(mostShmMiB))
	}
	r.ulimits("/ulimits", g.Ulimits)
	r.drivers(g)
	return r.problems
}

func (r *report) gpuCount(g GPUConfig) {
	const summary = "Invalid GPU count"
	switch {
	case g.Count < allGPUs || g.Count > api.MaxDevices:
		r.failf(atGPUCount, summary, "The count is %d. Write -1 for all GPUs, 0 for none, or a number up to the limit of %d.", g.Count, api.MaxDevices)
	case g.Count != 0 && len(g.DeviceIDs) > 0:
		r.failf(atGPUCount, "Both a count and device ids", "gpu_count and device_ids exclude each other. Keep device_ids to pick the cards, or gpu_count to leave that to the runtime.")
	case g.Count == allGPUs && g.Backend == BackendKubernetes:
		r.failf(atGPUCount, summary, "Kubernetes has no way to ask for all GPUs. Write their number instead of -1.")
	case g.Count != 0 && g.usesCDI():
		r.failf(atGPUCount, summary, `The driver cdi takes no count. Name the cards in device_ids, as in "nvidia.com/gpu=0".`)
	}
}

func (g GPUConfig) usesCDI() bool {
	return g.Backend == BackendDocker && g.Driver.docker() == cdiDriver
}

func (r *report) deviceIDs(g GPUConfig) {
	if !r.fewEnough(atDeviceIDs, "device id", len(g.DeviceIDs), api.MaxDevices) {
		return
	}
	seen := map[string]bool{}
	for i, id := range g.DeviceIDs {
		switch at := atDeviceIDs.Index(i); {
		case !r.deviceID(at, "device id", id):
		case seen[id]:
			r.failf(at, "Duplicate device id", "%s is listed twice. List each card once.", spell.Quote(id))
		case g.usesCDI() && !strings.Contains(id, "="):
			r.failf(at, "Invalid device id", "The driver cdi takes full device names. Write %s, or the like for another vendor.", spell.Quote("nvidia.com/gpu="+id))
		}
		seen[id] = true
	}
}

func (r *report) drivers(g GPUConfig) {
	switch vendor := g.Driver.Vendor; {
	case vendor == nil:
	case strings.Contains(*vendor, "/"):
		r.failf(atDriver, "Invalid driver", "%s is a Kubernetes resource, not a vendor's name. Write driver = { kubernetes = %[1]s }.", spell.Quote(*vendor))
	case r.driver(atDriver, *vendor) && g.Backend == BackendKubernetes:
		r.resourceName(atDriver, g.Driver.kubernetes())
	}
	if name := g.Driver.Docker; name != nil {
		r.driver(atDriver.Field(BackendDocker), *name)
	}
	if name := g.Driver.Kubernetes; name != nil {
		r.resourceName(atDriver.Field(BackendKubernetes), *name)
	}
}

// Container renders a configuration that has passed [GPUConfig.Check] for Docker.
func (g GPUConfig) Container() Container {
	var r report
	c := Container{ShmBytes: g.ShmMiB * mebibyte, Ulimits: r.ulimits(api.Root, g.Ulimits)}
	if g.Count != 0 || len(g.DeviceIDs) > 0 {
		c.DeviceRequests = []DeviceRequest{{Driver: g.Driver.docker(), Count: g.Count, IDs: g.DeviceIDs}}
	}
	return c
}

// Pod renders a configuration that has passed [GPUConfig.Check] for Kubernetes.
func (g GPUConfig) Pod() Pod {
	p := newPod(g.ShmMiB * mebibyte)
	if g.Count > 0 {
		p.ask(g.Driver.kubernetes(), g.Count)
	}
	for _, ignored := range g.Ignored() {
		p.Warnings = append(p.Warnings, ignored.Detail)
	}
	return p
}

// Ignored lists the settings that the backend has no place for.
func (g GPUConfig) Ignored() api.Problems {
	var r report
	if g.Backend == BackendKubernetes && len(g.Ulimits) > 0 {
		r.failf("/ulimits", "Kubernetes ignores ulimits", "A pod cannot set ulimits, so they are ignored. Set them in the nodes' container runtime.")
	}
	if g.Backend == BackendKubernetes && len(g.DeviceIDs) > 0 {
		r.failf(atDeviceIDs, "Kubernetes ignores device_ids", "A pod cannot pick its cards, so device_ids is ignored and the pod asks for no GPU. Set gpu_count instead.")
	}
	return r.problems
}
