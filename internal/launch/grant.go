package launch

import (
	"math"
	"regexp"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	mebibyte = 1 << 20
	// mostDevices is every card of the largest instance, cut into the smallest partitions.
	mostDevices = 8 * api.MaxDevices
)

// NoIndex is the index of a device that was written by hand without one. It
// serves wherever the card need not be named by it.
const NoIndex = math.MinInt

var migProfile = regexp.MustCompile(`^(\d+c\.)?\d+g\.\d+gb`)

// grant is a checked allocation. Limits are filled in, and so is whatever
// follows from the rest of an allocation written by hand.
type grant struct {
	at                            api.Path
	instance                      string
	cpuMillis, cpuLimitMillis     int64
	cores                         []int
	memoryBytes, memoryLimitBytes int64
	diskBytes, shmBytes           int64
	devices                       []device
}

// device is a card of a [grant], or a piece of one.
type device struct {
	at              api.Path
	class           api.Class
	model           string
	index           int
	uuid, partition string
	start           int
	cut             cut
}

// cut says what piece of its card a [device] is.
type cut uint8

const (
	wholeCard cut = iota // also a TPU chip, or a card with a fixed partition
	migPartition
	timeShare
	fraction
)

func (r *report) grant(at api.Path, a api.Allocation) grant {
	g := grant{at: at, instance: a.Instance, cores: a.Cores, cpuMillis: a.CPUMillis, memoryBytes: a.MemoryBytes, diskBytes: a.DiskBytes, shmBytes: a.ShmBytes}
	if g.cpuMillis == 0 {
		g.cpuMillis = 1000 * int64(len(a.Cores))
	}
	r.indices(at.Field("cores"), "core", a.Cores, api.MaxCores)
	g.cpuLimitMillis = r.limit(at, "cpu_millis", g.cpuMillis, "cpu_limit_millis", a.CPULimitMillis)
	if g.cpuLimitMillis > 1000*api.MaxCores {
		r.failf(at, "Invalid amount", "%s millicores are more than the limit of %s cores. Lower the amount.", spell.Int(g.cpuLimitMillis), spell.Int(api.MaxCores))
	}
	g.memoryLimitBytes = r.limit(at, "memory_bytes", g.memoryBytes, "memory_limit_bytes", a.MemoryLimitBytes)
	r.amount(at.Field("disk_bytes"), a.DiskBytes)
	r.amount(at.Field("shm_bytes"), a.ShmBytes)
	if r.fewEnough(at.Field("devices"), "device", len(a.Devices), mostDevices) {
		for i, d := range a.Devices {
			g.devices = append(g.devices, r.device(at.Field("devices").Index(i), d))
		}
	}
	return g
}

func (r *report) amount(at api.Path, n int64) {
	if n < 0 {
		r.failf(at, "Invalid amount", "The amount is %d. Write 0 or more.", n)
	}
}

// limit checks a request and its limit, and gives the limit to render. A limit of 0 is unset.
func (r *report) limit(at api.Path, requestField string, request int64, limitField string, limit *int64) int64 {
	r.amount(at.Field(requestField), request)
	if limit == nil || *limit == 0 {
		return request
	}
	if *limit < request {
		r.failf(at.Field(limitField), "Limit below its request", "%s is %d, below the %d of %s. Raise it or leave it out.", limitField, *limit, request, requestField)
	}
	return *limit
}

func (r *report) device(at api.Path, d api.AllocatedDevice) device {
	known, _ := catalog.Lookup(d.Model)
	out := device{
		at: at, class: r.class(at, d), model: d.Model, index: d.Index,
		uuid: ptr.Deref(d.UUID, ""), partition: ptr.Deref(d.Partition, ""), start: ptr.Deref(d.Start, 0),
	}
	if d.Index != NoIndex {
		r.index(at.Field("index"), "card index", d.Index)
	}
	if d.Fraction < 0 || d.Fraction > 1 {
		r.failf(at.Field("fraction"), "Invalid fraction", "The fraction is %s. Write a part of one card, up to 1 for all of it.", spell.Number(d.Fraction))
	}
	switch {
	case out.class == api.GPU && out.partition != "" && (d.Start != nil || catalog.MIG(d.Model) != nil || migProfile.MatchString(out.partition)):
		out.cut = migPartition
	case d.Shared || known.ShareOf != "":
		out.cut = timeShare
	case 0 < d.Fraction && d.Fraction < 1:
		out.cut = fraction
	}
	return out
}

// indexed reports whether the device has the index that its target needs.
func (r *report) indexed(d device) bool {
	if d.index == NoIndex {
		r.failf(d.at.Field("index"), "Device without an index", "The device has no index, and a guess could name someone else's card. Write its number on the instance.")
	}
	return d.index != NoIndex
}

// class is the device's class or, where that is left out, its model's.
func (r *report) class(at api.Path, d api.AllocatedDevice) api.Class {
	known, inCatalog := catalog.Lookup(d.Model)
	switch {
	case d.Class != "":
		choice(r, at.Field("class"), "device class", d.Class, api.Classes()...)
		return d.Class
	case inCatalog:
		return known.Class
	case d.Model != "":
		r.failf(at.Field("model"), "Unknown device", "%s is not in the catalog.%s For a device outside the catalog, also set class to %s.",
			spell.Quote(d.Model), spell.DidYouMean(d.Model, catalog.Names()), spell.Or(api.Classes()))
	}
	return api.GPU
}

// sharedMemory is the size of /dev/shm: the option's if there is one, else the grant's.
func (r *report) sharedMemory(g grant, option *api.Quantity) int64 {
	size, at := g.shmBytes, atOptions.Field("shm")
	switch {
	case option == nil:
	case *option != "auto":
		var problems api.Problems
		size, problems = demand.Bytes(at, string(*option))
		r.problems = append(r.problems, problems...)
	case g.memoryLimitBytes > 0:
		size = g.memoryLimitBytes
	case size == 0:
		r.failf(at, "No size for shared memory", `"auto" is the allocation's memory limit, and this one has no memory. Reserve memory, or write a size such as "1Gi".`)
	}
	if 0 < size && size < mebibyte {
		r.warnf(`/dev/shm is only %s. A number without a unit is bytes; for MiB, write a size such as "128Mi".`, spell.Count(size, "byte"))
	}
	if 0 < g.memoryLimitBytes && g.memoryLimitBytes < size {
		r.warnf("Shared memory counts within the memory limit, so at most %s of the %s in /dev/shm can be used.", spell.Bytes(g.memoryLimitBytes), spell.Bytes(size))
	}
	return size
}

// warnOfAmounts names what no container runtime can enforce of CPU and memory.
func (r *report) warnOfAmounts(g grant) {
	switch {
	case g.cpuLimitMillis == 0:
		r.warnf("No CPU was reserved, so the container's use of CPU is not limited.")
	case len(g.cores) == 0:
		r.warnf("Shared CPU is not pinned: the container may run on any core, also on others' exclusive ones. Reserve whole cores to get your own.")
	}
	if g.memoryLimitBytes == 0 {
		r.warnf("No memory was reserved, so the container's use of memory is not limited.")
	}
}

// noNVIDIA overrides the "all" that CUDA images carry, which exposes every card
// where NVIDIA's runtime is the default.
var noNVIDIA = Variable{Name: "NVIDIA_VISIBLE_DEVICES", Value: "void"}

// Variable is an environment variable of a container.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (v Variable) String() string { return v.Name + "=" + v.Value }
