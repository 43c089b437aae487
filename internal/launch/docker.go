package launch

import (
	"maps"
	"regexp"
	"slices"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The Docker daemon refuses a container outside these bounds.
const (
	leastDockerMillis = 10
	leastDockerMemory = 6 * mebibyte
	leastCPUShares    = 2
	mostCPUShares     = 1 << 18
)

var (
	driverName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)
	ulimitNames = []string{
		"core", "cpu", "data", "fsize", "locks", "memlock", "msgqueue", "nice",
		"nofile", "nproc", "rss", "rtprio", "rttime", "sigpending", "stack",
	}
)

// DockerOptions adjust [Docker].
type DockerOptions struct {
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
	CPUSet                 string
	CPULimitMillis         int64
	CPUShares              int64
	MemoryLimitBytes       int64 // swap included
	MemoryReservationBytes int64
	ShmBytes               int64
	Ulimits                []Ulimit // by name
	DeviceRequests         []DeviceRequest
	DeviceFiles            []string
	Runtime                string
	Env                    []Variable
	Warnings               []string
}

// Ulimit is one limit, soft and hard alike.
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

// Docker confines a container to an allocation. Cards are named one by one,
// because Docker answers a count with the first cards, whoever holds them.
func Docker(a api.Allocation, options DockerOptions) (Container, api.Problems) {
	var r report
	g := r.grant(atAllocation, a)
	c := Container{Ulimits: r.ulimits(atOptions.Field("ulimits"), options.Ulimits), ShmBytes: r.sharedMemory(g, options.Shm)}
	if options.Driver != nil {
		r.driver(atOptions.Field("driver"), *options.Driver)
	}
	if r.failed() {
		return Container{}, r.problems
	}
	r.dockerAmounts(&c, g)
	r.dockerDevices(&c, g.devices, options)
	c.Warnings = r.warnings
	return c, r.problems
}

func (r *report) dockerAmounts(c *Container, g grant) {
	r.warnOfAmounts(g)
	c.CPUSet = cpuset.New(g.cores...).String()
	c.CPULimitMillis, c.MemoryLimitBytes = g.cpuLimitMillis, g.memoryLimitBytes
	if len(g.cores) == 0 && g.cpuMillis > 0 {
		c.CPUShares = min(max(g.cpuMillis*1024/1000, leastCPUShares), mostCPUShares)
	}
	if leastDockerMemory <= g.memoryBytes && g.memoryBytes < g.memoryLimitBytes {
		c.MemoryReservationBytes = g.memoryBytes
	}
	if 0 < c.CPULimitMillis && c.CPULimitMillis < leastDockerMillis {
		r.warnf("Docker's lowest CPU limit is %dm, so the container gets that instead of %dm.", leastDockerMillis, c.CPULimitMillis)
		c.CPULimitMillis = leastDockerMillis
	}
	if 0 < c.MemoryLimitBytes && c.MemoryLimitBytes < leastDockerMemory {
		r.warnf("Docker's lowest memory limit is %s, so the container gets that instead of %s.", spell.Bytes(leastDockerMemory), spell.Bytes(c.MemoryLimitBytes))
		c.MemoryLimitBytes = leastDockerMemory
	}
	if g.diskBytes > 0 {
		r.warnf("The %s of disk is not enforced. Where the storage driver has quotas, add --storage-opt size=%d; other drivers refuse that flag.",
			spell.Bytes(g.diskBytes), g.diskBytes)
	}
}

func (r *report) ulimits(at api.Path, limits map[string]int64) []Ulimit {
	var checked []Ulimit
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		nameAt := at.Field(name)
		if r.unknown[nameAt] { // the key is known even so
			nameAt = at
		}
		if choice(r, nameAt, "ulimit", name, ulimitNames...) && limits[name] < -1 {
			r.failf(at.Field(name), "Invalid ulimit", "The limit of %s is %d. Write 0 or more, or -1 for unlimited.", name, limits[name])
		}
		checked = append(checked, Ulimit{Name: name, Limit: limits[name]})
	}
	return checked
}

func (r *report) driver(at api.Path, name string) bool {
	valid := driverName.MatchString(name)
	if !valid {
		r.failf(at, "Invalid driver", `%s is not the name of a Docker device driver. Write a name such as "nvidia", "amd" or "cdi".`, spell.Quote(name))
	}
	return valid
}
