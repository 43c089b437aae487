// Package gpuconfig checks GPU settings that are given outright, with no
// allocation behind them, and renders them as a Docker container or a pod.
package gpuconfig

import (
	"math"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/kubernetes"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The backends of a [Config].
const (
	BackendDocker     = "docker"
	BackendKubernetes = "kubernetes"
)

const (
	allGPUs   = -1
	maxShmMiB = math.MaxInt64 / launch.Mebibyte

	atGPUCount  api.Path = "/gpu_count"
	atDeviceIDs api.Path = "/device_ids"
	atDriver    api.Path = "/driver"
	atUlimits   api.Path = "/ulimits"
)

// Config is the GPU settings of a container.
type Config struct {
	Backend   string           `json:"backend"`
	Count     int64            `json:"gpu_count"` // -1 for all
	DeviceIDs []string         `json:"device_ids"`
	ShmMiB    int64            `json:"shm_size"`
	Ulimits   map[string]int64 `json:"ulimits"`
	Driver    Driver           `json:"driver"`
}

// Driver is either one vendor's name, or a name for each backend. What is left out is NVIDIA's.
type Driver struct {
	Vendor     *string `json:"-"`
	Docker     *string `json:"docker"`
	Kubernetes *string `json:"kubernetes"` // an extended resource
}

func (d Driver) dockerDriver() string {
	return ptr.Deref(d.Docker, ptr.Deref(d.Vendor, docker.NVIDIADriver))
}

func (d Driver) kubernetesResource() string {
	if d.Vendor != nil {
		return *d.Vendor + ".com/gpu"
	}
	return ptr.Deref(d.Kubernetes, catalog.KubernetesResource(api.GPU))
}

// Check reports every problem that can be found without the unknown fields.
func (c Config) Check(unknown demand.Unknown) api.Problems {
	r := &launch.Report{Unknown: unknown}
	launch.CheckChoice(r, "/backend", "backend", c.Backend, BackendDocker, BackendKubernetes)
	c.checkCount(r)
	c.checkDeviceIDs(r)
	if c.ShmMiB < 0 || c.ShmMiB > maxShmMiB {
		r.Failf("/shm_size", "Invalid shared memory size",
			"The size is %d. Write a number of MiB up to %s, or 0 for the runtime's default.",
			c.ShmMiB, spell.Int(maxShmMiB))
	}
	docker.CheckUlimits(r, atUlimits, c.Ulimits)
	c.checkDriver(r)
	return r.Problems
}

func (c Config) checkCount(r *launch.Report) {
	const summary = "Invalid GPU count"
	switch {
	case c.Count < allGPUs || c.Count > api.MaxDevices:
		r.Failf(atGPUCount, summary,
			"The count is %d. Write -1 for all GPUs, 0 for none, or a number up to the limit of %d.",
			c.Count, api.MaxDevices)
	case c.Count != 0 && len(c.DeviceIDs) > 0:
		r.Failf(atGPUCount, "Both a count and device ids", "gpu_count and device_ids exclude each other. "+
			"Keep device_ids to pick the cards, or gpu_count to leave that to the runtime.")
	case c.Count == allGPUs && c.Backend == BackendKubernetes:
		r.Failf(atGPUCount, summary, "Kubernetes has no way to ask for all GPUs. Write their number instead of -1.")
	case c.Count != 0 && c.usesCDI():
		r.Failf(atGPUCount, summary,
			`The driver cdi takes no count. Name the cards in device_ids, as in "nvidia.com/gpu=0".`)
	}
}

func (c Config) usesCDI() bool {
	return c.Backend == BackendDocker && c.Driver.dockerDriver() == docker.CDIDriver
}

func (c Config) checkDeviceIDs(r *launch.Report) {
	if !r.CheckCount(atDeviceIDs, "device id", len(c.DeviceIDs), api.MaxDevices) {
		return
	}
	for i, id := range c.DeviceIDs {
		at := atDeviceIDs.Index(i)
		switch {
		case !docker.CheckDeviceID(r, at, "device id", id):
		case slices.Contains(c.DeviceIDs[:i], id):
			r.Failf(at, "Duplicate device id", "%s is listed twice. List each card once.", spell.Quote(id))
		case c.usesCDI() && !strings.Contains(id, "="):
			r.Failf(at, "Invalid device id",
				"The driver cdi takes full device names. Write %s, or the like for another vendor.",
				spell.Quote("nvidia.com/gpu="+id))
		}
	}
}

func (c Config) checkDriver(r *launch.Report) {
	vendor := c.Driver.Vendor
	switch {
	case vendor == nil:
	case strings.Contains(*vendor, "/"):
		r.Failf(atDriver, "Invalid driver",
			"%s is a Kubernetes resource, not a vendor's name. Write driver = { kubernetes = %[1]s }.",
			spell.Quote(*vendor))
	case docker.CheckDriver(r, atDriver, *vendor) && c.Backend == BackendKubernetes:
		kubernetes.CheckResourceName(r, atDriver, c.Driver.kubernetesResource())
	}
	if c.Driver.Docker != nil {
		docker.CheckDriver(r, atDriver.Field(BackendDocker), *c.Driver.Docker)
	}
	if c.Driver.Kubernetes != nil {
		kubernetes.CheckResourceName(r, atDriver.Field(BackendKubernetes), *c.Driver.Kubernetes)
	}
}

// Container renders a configuration that has passed [Config.Check] for Docker.
func (c Config) Container() docker.Container {
	container := docker.Container{ShmBytes: c.ShmMiB * launch.Mebibyte, Ulimits: docker.SortedUlimits(c.Ulimits)}
	if c.Count == 0 && len(c.DeviceIDs) == 0 {
		return container
	}
	driver := c.Driver.dockerDriver()
	container.DeviceRequests = []docker.DeviceRequest{{Driver: driver, Count: c.Count, IDs: c.DeviceIDs}}
	if driver == docker.AMDDriver {
		container.Runtime = docker.AMDRuntime
	}
	return container
}

// Pod renders a configuration that has passed [Config.Check] for Kubernetes.
func (c Config) Pod() kubernetes.Pod {
	pod := kubernetes.NewPod(c.ShmMiB * launch.Mebibyte)
	if c.Count > 0 {
		pod.RequestResource(c.Driver.kubernetesResource(), c.Count)
	}
	for _, ignored := range c.Ignored() {
		pod.Warnings = append(pod.Warnings, ignored.Detail)
	}
	return pod
}

// Ignored lists the settings that the backend has no place for.
func (c Config) Ignored() api.Problems {
	if c.Backend != BackendKubernetes {
		return nil
	}
	r := new(launch.Report)
	if len(c.Ulimits) > 0 {
		r.Failf(atUlimits, "Kubernetes ignores ulimits",
			"A pod cannot set ulimits, so they are ignored. Set them in the nodes' container runtime.")
	}
	if len(c.DeviceIDs) > 0 {
		r.Failf(atDeviceIDs, "Kubernetes ignores device_ids",
			"A pod cannot pick its cards, so device_ids is ignored and the pod asks for no GPU. Set gpu_count instead.")
	}
	return r.Problems
}
