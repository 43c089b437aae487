// Package docker confines a Docker container to an allocation. [Render] works
// out a [Container], and [Container.Settings] writes it for docker run, Compose,
// the Engine API and the Terraform resource docker_container.
package docker

import (
	"maps"
	"regexp"
	"slices"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The Docker daemon refuses a container outside these bounds.
const (
	minCPUMillis   = 10
	minMemoryBytes = 6 * launch.Mebibyte
	minCPUShares   = 2
	maxCPUShares   = 1 << 18
)

// cpuSharesPerCore is the weight that Docker and Kubernetes give to one core.
const cpuSharesPerCore = 1024

var (
	driverName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)
	ulimitNames = []string{
		"core", "cpu", "data", "fsize", "locks", "memlock", "msgqueue", "nice",
		"nofile", "nproc", "rss", "rtprio", "rttime", "sigpending", "stack",
	}
)

// Options adjust [Render].
type Options struct {
	// Shm replaces the allocation's shared memory: a quantity, or "auto" for its memory limit.
	Shm *api.Quantity `json:"shm"`
	// Ulimits set both the soft and the hard limit; -1 is unlimited.
	Ulimits map[string]int64 `json:"ulimits"`
	// Driver replaces the device driver that goes with the cards' class.
	Driver *string `json:"driver"`
	// PartitionUUIDs has the UUIDs of MIG partitions, by "INDEX/PROFILE/START".
	PartitionUUIDs map[string]string `json:"partition_uuids"`
}

// Container is what Docker must be told. A zero field leaves Docker's default.
type Container struct {
	Cores                  cpuset.CPUSet
	CPULimitMillis         int64
	CPUShares              int64
	MemoryLimitBytes       int64 // swap included
	MemoryReservationBytes int64
	ShmBytes               int64
	Ulimits                []Ulimit // by name
	DeviceRequests         []DeviceRequest
	DeviceFiles            []string
	Runtime                string
	Env                    []launch.Variable
	Warnings               []string
}

// Ulimit is one limit, which is both the soft and the hard one.
type Ulimit struct {
	Name  string
	Limit int64
}

// DeviceRequest asks a device driver for Count cards (-1 for all) or for those in IDs.
type DeviceRequest struct {
	Driver string
	Count  int64
	IDs    []string
}

// Render confines a container to an allocation. It names the cards one by one,
// because Docker answers a count with the first cards, whoever holds them.
func Render(a api.Allocation, options Options) (Container, api.Problems) {
	r := new(launch.Report)
	g := launch.CheckGrant(r, launch.AtAllocation, a)
	r.WarnIfOnlySeats(a)
	CheckUlimits(r, launch.AtOptions.Field("ulimits"), options.Ulimits)
	c := Container{Ulimits: SortedUlimits(options.Ulimits), ShmBytes: launch.SharedMemory(r, g, options.Shm)}
	if options.Driver != nil {
		CheckDriver(r, launch.AtOptions.Field("driver"), *options.Driver)
	}
	checkPartitionUUIDs(r, options.PartitionUUIDs)
	if r.Failed() {
		return Container{}, r.Problems
	}

	launch.WarnOfUnlimitedAmounts(r, g)
	c.limitCPU(r, g)
	c.limitMemory(r, g)
	if g.DiskBytes > 0 {
		r.Warnf("The %s of disk is not enforced. Where the storage driver has quotas, add --storage-opt size=%d; "+
			"other drivers refuse that flag.", spell.Bytes(g.DiskBytes), g.DiskBytes)
	}
	c.addDevices(r, g.Devices, options)
	c.Warnings = r.Warnings
	return c, r.Problems
}

func (c *Container) limitCPU(r *launch.Report, g launch.Grant) {
	c.Cores = cpuset.New(g.Cores...)
	c.CPULimitMillis = g.CPULimitMillis
	if len(g.Cores) == 0 && g.CPUMillis > 0 {
		shares := g.CPUMillis * cpuSharesPerCore / 1000
		c.CPUShares = min(max(shares, minCPUShares), maxCPUShares)
	}
	if 0 < g.CPULimitMillis && g.CPULimitMillis < minCPUMillis {
		r.Warnf("Docker's lowest CPU limit is %dm, so the container gets that instead of %dm.",
			minCPUMillis, g.CPULimitMillis)
		c.CPULimitMillis = minCPUMillis
	}
}

func (c *Container) limitMemory(r *launch.Report, g launch.Grant) {
	c.MemoryLimitBytes = g.MemoryLimitBytes
	if minMemoryBytes <= g.MemoryBytes && g.MemoryBytes < g.MemoryLimitBytes {
		c.MemoryReservationBytes = g.MemoryBytes
	}
	if 0 < g.MemoryLimitBytes && g.MemoryLimitBytes < minMemoryBytes {
		r.Warnf("Docker's lowest memory limit is %s, so the container gets that instead of %s.",
			spell.Bytes(minMemoryBytes), spell.Bytes(g.MemoryLimitBytes))
		c.MemoryLimitBytes = minMemoryBytes
	}
}

// SortedUlimits lists limits in order of their names.
func SortedUlimits(limits map[string]int64) []Ulimit {
	var sorted []Ulimit
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		sorted = append(sorted, Ulimit{Name: name, Limit: limits[name]})
	}
	return sorted
}

// CheckUlimits checks the names and the values of limits.
func CheckUlimits(r *launch.Report, at api.Path, limits map[string]int64) {
	for _, u := range SortedUlimits(limits) {
		nameAt := at.Field(u.Name)
		if r.Unknown[nameAt] {
			// The name is known even while its value is not, so blame the whole map.
			nameAt = at
		}
		if launch.CheckChoice(r, nameAt, "ulimit", u.Name, ulimitNames...) && u.Limit < -1 {
			r.Failf(at.Field(u.Name), "Invalid ulimit",
				"The limit of %s is %d. Write 0 or more, or -1 for unlimited.", u.Name, u.Limit)
		}
	}
}

// CheckDriver checks the name of a device driver, and reports whether it is valid.
func CheckDriver(r *launch.Report, at api.Path, name string) bool {
	valid := driverName.MatchString(name)
	if !valid {
		r.Failf(at, "Invalid driver",
			`%s is not the name of a Docker device driver. Write a name such as "nvidia", "amd" or "cdi".`,
			spell.Quote(name))
	}
	return valid
}
