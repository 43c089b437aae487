package demand

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Instance is a machine or piece of equipment in the scheduler's terms.
type Instance struct {
	Name string
	Type string
	// Attributes are as given, without the type's defaults.
	Attributes  map[string]string
	Cores       []int // ascending
	MemoryBytes int64
	DiskBytes   int64
	Drain       bool
	Cards       []Card // in the order declared
	// Condition is not part of the declaration, so ParseInstance leaves it empty.
	Condition api.Condition
}

// Equal reports whether two instances are declared the same, however they were written.
func (i Instance) Equal(o Instance) bool {
	return i.Name == o.Name &&
		i.Type == o.Type &&
		maps.Equal(i.Attributes, o.Attributes) &&
		slices.Equal(i.Cores, o.Cores) &&
		i.MemoryBytes == o.MemoryBytes &&
		i.DiskBytes == o.DiskBytes &&
		i.Drain == o.Drain &&
		slices.Equal(i.Cards, o.Cards)
}

// ParseInstance reads an instance by itself. [Type.Check] checks its attributes
// against its type, and the scheduler checks its UUIDs and slices against the fleet.
func ParseInstance(r api.ResourceInstance, unknown Unknown) (Instance, api.Problems) {
	c := checker{unknown: unknown}
	c.name(api.Root.Field("name"), "name", r.Name)
	c.name(api.Root.Field("type"), "type name", r.Type)
	c.pairs(api.Root.Field("attributes"), "attribute", r.Attributes)
	instance := Instance{Name: r.Name, Type: r.Type, Attributes: r.Attributes, Drain: ptr.Deref(r.Drain, false)}
	if r.CPU != nil {
		instance.Cores = c.firstCores(api.Root.Field("cpu"), r.CPU)
	}
	if r.Cores != nil {
		instance.Cores = c.coreList(api.Root.Field("cores"), *r.Cores)
	}
	if r.CPU != nil && r.Cores != nil {
		c.failf(api.Root.Field("cpu"), "Both cpu and cores",
			"A cpu of N is short for the cores 0 to N-1, so it excludes cores. Keep one of the two.")
	}
	instance.MemoryBytes, _ = c.bytes(api.Root.Field("memory"), r.Memory)
	instance.DiskBytes, _ = c.bytes(api.Root.Field("disk"), r.Disk)
	instance.Cards = c.cards(api.Root.Field("devices"), r.Devices)
	return instance, c.problems
}

// firstCores reads a number of cores, and lists that many from core 0.
func (c *checker) firstCores(at api.Path, cpu *api.Quantity) []int {
	millis, _ := c.instanceMillicores(at, cpu)
	if millis%1000 != 0 {
		c.failf(at, "Invalid CPU amount",
			"An instance has a whole number of cores, not %s. Write %d or %d.", *cpu, millis/1000, millis/1000+1)
	}
	cores := make([]int, millis/1000)
	for i := range cores {
		cores[i] = i
	}
	return cores
}

const invalidCoreList = "Invalid core list"

// Cores reads a list such as "4-63,68-127", and returns its cores in ascending order.
func Cores(at api.Path, text string) ([]int, api.Problems) {
	var c checker
	cores := c.coreList(at, text)
	return cores, c.problems
}

// coreList reads a list such as "4-63,68-127", and returns its cores in ascending order, or nil for a problem.
// It does not use the cpuset package, which expands a range before anyone can check its size.
func (c *checker) coreList(at api.Path, text string) []int {
	var cores []int
	for item := range strings.SplitSeq(text, ",") {
		first, last, ok := c.coreRange(at, item, api.MaxCores-len(cores))
		if !ok {
			return nil
		}
		for core := first; core <= last; core++ {
			cores = append(cores, core)
		}
	}
	slices.Sort(cores)
	for i := 1; i < len(cores); i++ {
		if cores[i] == cores[i-1] {
			c.failf(at, invalidCoreList,
				"Core %d is listed twice in %s. List each core once.", cores[i], spell.Quote(text))
			return nil
		}
	}
	return cores
}

// coreRange reads one item of a core list, such as "8" or "0-3", which may have at most mostCores cores.
func (c *checker) coreRange(at api.Path, item string, mostCores int) (int, int, bool) {
	from, to, isRange := strings.Cut(item, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 64)
	last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 64)
	switch {
	case firstErr != nil || lastErr != nil:
		c.failf(at, invalidCoreList,
			`%s is not a core or a range. Write numbers and ranges joined by commas, such as "0-3,8".`,
			spell.Quote(item))
	case last < first:
		c.failf(at, invalidCoreList, `The range %s runs backwards. Write "%d-%d".`, spell.Quote(item), last, first)
	case last-first >= uint64(mostCores):
		c.failf(at, invalidCoreList,
			"This list has more than the limit of %s cores on one instance. List fewer.", spell.Int(api.MaxCores))
	case last > api.MaxIndex:
		c.failf(at, invalidCoreList,
			"Core %d is above the limit of %s. Use the numbers that the operating system gives.",
			last, spell.Int(api.MaxIndex))
	default:
		return int(first), int(last), true
	}
	return 0, 0, false
}
