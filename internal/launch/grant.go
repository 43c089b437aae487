package launch

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxGrantDevices is every card of the largest instance, cut into the smallest partitions.
const maxGrantDevices = 8 * api.MaxDevices

// NoIndex is the index of a device that was written by hand without one. Such a
// device is accepted wherever the card need not be named by its index.
const NoIndex = math.MinInt

var migProfile = regexp.MustCompile(`^(\d+c\.)?\d+g\.\d+gb`)

// Grant is a checked allocation. Its limits are filled in, and so is whatever
// an allocation written by hand leaves to be worked out. It has no devices of the class [api.Custom].
type Grant struct {
	At               api.Path // of the allocation, for problems
	Instance         string
	Attributes       map[string]string
	CPUMillis        int64
	CPULimitMillis   int64
	Cores            []int
	MemoryBytes      int64
	MemoryLimitBytes int64
	DiskBytes        int64
	ShmBytes         int64
	Devices          []Device
}

// Device is a card of a [Grant], or a part of one.
type Device struct {
	At        api.Path
	Class     api.Class
	Model     string
	Index     int
	UUID      string
	Partition string
	Start     int // the first memory slice of a MIG partition
	Kind      DeviceKind
}

// DeviceKind says how much of its card a [Device] is.
type DeviceKind uint8

// The kinds of device.
const (
	WholeCard DeviceKind = iota // also a TPU chip, or a card with a fixed partition
	MIGPartition
	TimeShare
	Fraction
)

// IsShared reports whether others may use the same card with no hardware boundary between them.
func (d Device) IsShared() bool { return d.Kind == TimeShare || d.Kind == Fraction }

// HasFixedPartition reports whether the inventory says that the card is cut in a way that dibs does not manage.
func (d Device) HasFixedPartition() bool {
	return d.Kind == WholeCard && d.Partition != "" && d.Class != api.TPU
}

// HasPartitionUUID reports whether the UUID names a MIG partition, and not the card that it lies on.
func (d Device) HasPartitionUUID() bool { return strings.HasPrefix(d.UUID, "MIG-") }

// CheckGrant checks an allocation, which may have been written by hand.
func CheckGrant(r *Report, at api.Path, a api.Allocation) Grant {
	g := Grant{
		At:          at,
		Instance:    a.Instance,
		Attributes:  a.Attributes,
		CPUMillis:   cmp.Or(a.CPUMillis, 1000*int64(len(a.Cores))),
		Cores:       a.Cores,
		MemoryBytes: a.MemoryBytes,
		DiskBytes:   a.DiskBytes,
		ShmBytes:    a.ShmBytes,
	}
	r.CheckIndices(at.Field("cores"), "core", a.Cores, api.MaxCores)
	g.CPULimitMillis = checkLimit(r, at, "cpu_millis", g.CPUMillis, "cpu_limit_millis", a.CPULimitMillis)
	if g.CPULimitMillis > 1000*api.MaxCores {
		r.Failf(at, "Invalid amount", "%s millicores are more than the limit of %s cores. Lower the amount.",
			spell.Int(g.CPULimitMillis), spell.Int(api.MaxCores))
	}
	g.MemoryLimitBytes = checkLimit(r, at, "memory_bytes", g.MemoryBytes, "memory_limit_bytes", a.MemoryLimitBytes)
	checkAmount(r, at.Field("disk_bytes"), a.DiskBytes)
	checkAmount(r, at.Field("shm_bytes"), a.ShmBytes)
	if !r.CheckCount(at.Field("devices"), "device", len(a.Devices), maxGrantDevices) {
		return g
	}
	for i, d := range a.Devices {
		if d.Class != api.Custom {
			g.Devices = append(g.Devices, checkDevice(r, at.Field("devices").Index(i), d))
		}
	}
	return g
}

// WarnIfOnlySeats warns that an allocation which has nothing but seats is no place for a container.
func (r *Report) WarnIfOnlySeats(a api.Allocation) {
	if a.IsOnlySeats() {
		r.Warnf("The allocation has only devices of the class CUSTOM, which a launch ignores. " +
			"Pass the allocation of the request that has the job's cores or cards.")
	}
}

func checkAmount(r *Report, at api.Path, n int64) {
	if n < 0 {
		r.Failf(at, "Invalid amount", "The amount is %d. Write 0 or more.", n)
	}
}

// checkLimit checks a request and its limit, and returns the limit to render.
// A limit that is nil or 0 is the request itself.
func checkLimit(r *Report, at api.Path, requestField string, request int64, limitField string, limit *int64) int64 {
	checkAmount(r, at.Field(requestField), request)
	if limit == nil || *limit == 0 {
		return request
	}
	if *limit < request {
		r.Failf(at.Field(limitField), "Limit below its request",
			"%s is %d, below the %d of %s. Raise it or leave it out.", limitField, *limit, request, requestField)
	}
	return *limit
}

func checkDevice(r *Report, at api.Path, d api.AllocatedDevice) Device {
	class := checkClass(r, at, d)
	if d.Index != NoIndex {
		r.checkIndex(at.Field("index"), "card index", d.Index)
	}
	if d.Fraction < 0 || d.Fraction > 1 {
		r.Failf(at.Field("fraction"), "Invalid fraction",
			"The fraction is %s. Write a part of one card, up to 1 for all of it.", spell.Number(d.Fraction))
	}
	return Device{
		At:        at,
		Class:     class,
		Model:     d.Model,
		Index:     d.Index,
		UUID:      ptr.Deref(d.UUID, ""),
		Partition: ptr.Deref(d.Partition, ""),
		Start:     ptr.Deref(d.Start, 0),
		Kind:      kindOf(class, d),
	}
}

func kindOf(class api.Class, d api.AllocatedDevice) DeviceKind {
	partition := ptr.Deref(d.Partition, "")
	known, _ := catalog.Lookup(d.Model)
	isAlwaysMIG := catalog.MIG(d.Model) != nil && !known.CustomWithClass
	looksLikeMIG := d.Start != nil || isAlwaysMIG || migProfile.MatchString(partition)
	switch {
	case class == api.GPU && partition != "" && looksLikeMIG:
		return MIGPartition
	case d.Shared || known.ShareOf != "":
		return TimeShare
	case 0 < d.Fraction && d.Fraction < 1:
		return Fraction
	default:
		return WholeCard
	}
}

// checkClass returns the device's class. If that is left out, it returns the class of the model, or else GPU.
func checkClass(r *Report, at api.Path, d api.AllocatedDevice) api.Class {
	known, inCatalog := catalog.Lookup(d.Model)
	switch {
	case d.Class != "":
		CheckChoice(r, at.Field("class"), "device class", d.Class, api.Classes()...)
		return d.Class
	case inCatalog:
		return known.Class
	case d.Model != "":
		r.Failf(at.Field("model"), "Unknown device",
			"%s is not in the catalog.%s For a device outside the catalog, also set class to %s.",
			spell.Quote(d.Model), spell.DidYouMean(d.Model, catalog.Names()), spell.Or(api.Classes()))
	}
	return api.GPU
}

// CheckHasIndex checks that a device has the index by which its target will name it.
func (r *Report) CheckHasIndex(d Device) bool {
	if d.Index == NoIndex {
		r.Failf(d.At.Field("index"), "Device without an index",
			"The device has no index, and a guess could name someone else's card. Write its number on the instance.")
	}
	return d.Index != NoIndex
}

// ByClass groups devices by their class, and keeps their order.
func ByClass(devices []Device) map[api.Class][]Device {
	byClass := map[api.Class][]Device{}
	for _, d := range devices {
		byClass[d.Class] = append(byClass[d.Class], d)
	}
	return byClass
}

// Indices lists the index of each card once, in order of first use.
func Indices(devices []Device) []int {
	var indices []int
	for _, d := range devices {
		if !slices.Contains(indices, d.Index) {
			indices = append(indices, d.Index)
		}
	}
	return indices
}
