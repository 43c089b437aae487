package demand

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// ceiling reads what a project may borrow, and adds it to the project's quota. given is the quota as it was written.
func (c *checker) ceiling(quota Quota, given, borrow *api.Quota) Quota {
	if borrow == nil {
		return quota
	}
	if given == nil {
		given = &api.Quota{}
	}
	c.needsQuota("instances", borrow.Instances != nil && given.Instances == nil)
	c.needsQuota("cpu", borrow.CPU != nil && given.CPU == nil)
	c.needsQuota("memory", borrow.Memory != nil && given.Memory == nil)
	c.needsQuota("devices", borrow.Devices != nil && given.Devices == nil)

	more := c.quota(api.Root.Field("borrow"), borrow)
	ceiling := Quota{
		Instances:   raised(quota.Instances, more.Instances),
		CPUMillis:   raised(quota.CPUMillis, more.CPUMillis),
		MemoryBytes: raised(quota.MemoryBytes, more.MemoryBytes),
		Devices:     maps.Clone(quota.Devices),

		InstancesByType: maps.Clone(quota.InstancesByType),
	}
	for _, name := range slices.Sorted(maps.Keys(more.InstancesByType)) {
		if _, isBounded := quota.InstancesByType[name]; isBounded {
			ceiling.InstancesByType[name] += more.InstancesByType[name]
		}
		c.needsQuotaOfType(name, given.InstancesByType)
	}
	if ceiling.Devices != nil {
		for model, cards := range more.Devices {
			ceiling.Devices[model] += cards
		}
	}
	return ceiling
}

// needsQuota refuses a field of borrow that would do nothing, because the quota sets no bound to go beyond.
func (c *checker) needsQuota(field string, lacksOne bool) {
	if lacksOne && c.known(api.Root.Field("quota").Field(field)) {
		c.failf(api.Root.Field("borrow").Field(field), "Nothing to borrow beyond",
			"The project's quota does not bound %s, so it can already take any amount. "+
				"Set %s in the quota too, if need be to 0, or remove it here.", field, field)
	}
}

// needsQuotaOfType is needsQuota for one type that may be borrowed.
func (c *checker) needsQuotaOfType(name string, quota map[string]int64) {
	const field = "instances_by_type"
	if _, isBounded := quota[name]; !isBounded && c.known(api.Root.Field("quota").Field(field).Field(name)) {
		c.failf(c.entryPath(api.Root.Field("borrow").Field(field), name), "Nothing to borrow beyond",
			"The project's quota has no bound for the type %s. "+
				"List it in the quota's %s too, if need be with 0, or remove it here.", spell.Quote(name), field)
	}
}

// raised is a bound with a borrowed amount added. An amount that was omitted reads as [Unbounded], and adds nothing.
func raised(bound, borrowed int64) int64 {
	if borrowed == Unbounded {
		return bound
	}
	return bound + min(borrowed, Unbounded-bound)
}
