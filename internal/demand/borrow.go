package demand

import (
	"maps"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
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

// raised is a bound with a borrowed amount added. An amount that was omitted reads as [Unbounded], and adds nothing.
func raised(bound, borrowed int64) int64 {
	if borrowed == Unbounded {
		return bound
	}
	return bound + min(borrowed, Unbounded-bound)
}
