package target

import (
	"context"
	"math"
	"slices"

	"k8s.io/utils/cpuset"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Grant is what a command gets of a claim: the claim's parts on one instance, taken together.
type Grant struct {
	// Instance is the instance as it is now, which may be long after it was booked.
	Instance   api.ResourceInstance
	Allocation api.Allocation
	// Whole says that the claim holds the whole instance.
	Whole bool
}

// GrantOf chooses what a command on this host gets of a claim. The instance is that of --instance, else
// this host, else the claim's one piece of equipment. If part is not nil, only the parts of that name count.
func (h Host) GrantOf(ctx context.Context, c claims.Claim, part *string) (Grant, error) {
	parts, err := partsNamed(c, part)
	if err != nil {
		return Grant{}, err
	}
	subject := "The " + c.String()
	if part != nil {
		subject = "The part " + spell.Quote(*part) + " of the " + c.String()
	}
	parts = h.withoutSeatParts(parts)
	var instance api.ResourceInstance
	if h.chosen == nil && !slices.ContainsFunc(parts, hasHardware) {
		instance, err = client.Named[api.ResourceInstance](ctx, h.dibs, parts[0].Instance, "")
	} else {
		instance, err = h.chooseInstance(ctx, subject, instanceNames(parts))
	}
	if err != nil {
		return Grant{}, err
	}
	parts = partsOn(parts, instance.Name)
	return Grant{Instance: instance, Allocation: merge(parts), Whole: takesWholeInstance(c, parts[0].Name)}, nil
}

func hasHardware(part api.NamedAllocation) bool { return !part.IsOnlySeats() }

// withoutSeatParts leaves out the parts that have only seats, since they say nothing of where a command runs.
// It keeps them if the claim has nothing else, or nothing else on the instance of --instance.
func (h Host) withoutSeatParts(parts []api.NamedAllocation) []api.NamedAllocation {
	hardware := slices.DeleteFunc(slices.Clone(parts), func(p api.NamedAllocation) bool { return p.IsOnlySeats() })
	if len(hardware) == 0 || (h.chosen != nil && !slices.Contains(instanceNames(hardware), h.chosen.Name)) {
		return parts
	}
	return hardware
}

func partsNamed(c claims.Claim, name *string) ([]api.NamedAllocation, error) {
	if name == nil {
		return c.Parts(), nil
	}
	var named []api.NamedAllocation
	var names []string
	for _, part := range c.Parts() {
		names = append(names, part.Name)
		if part.Name == *name {
			named = append(named, part)
		}
	}
	if len(named) == 0 {
		return nil, api.Errorf(api.Invalid, "No such part", "--part: The %s has no part %s. It has %s.",
			c, spell.Quote(*name), spell.AndMore(spell.QuoteAll(slices.Compact(names)), 5))
	}
	return named, nil
}

func instanceNames(parts []api.NamedAllocation) []string {
	var names []string
	for _, part := range parts {
		names = append(names, part.Instance)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// chooseInstance picks one of the instances that a claim holds. The subject names the claim in an error.
func (h Host) chooseInstance(ctx context.Context, subject string, held []string) (api.ResourceInstance, error) {
	var none api.ResourceInstance
	if h.chosen != nil && !slices.Contains(held, h.chosen.Name) {
		return none, api.Errorf(api.Invalid, "Instance is not held", "--instance: %s has nothing on %s. It is on %s.",
			subject, spell.Quote(h.chosen.Name), spell.AndMore(spell.QuoteAll(held), 5))
	}
	// These are read again, since the inventory may have changed during a long wait.
	if h.chosen != nil {
		return client.Get[api.ResourceInstance](ctx, h.dibs, h.chosen.ID)
	}
	if slices.ContainsFunc(held, h.isOwn) {
		return client.Get[api.ResourceInstance](ctx, h.dibs, h.own.ID)
	}

	equipment, err := h.equipmentAmong(ctx, held)
	if err != nil {
		return none, err
	}
	switch len(equipment) {
	case 0:
		return none, h.elsewhere(subject+" is on", held)
	case 1:
		return equipment[0], nil
	}
	var names []string
	for _, instance := range equipment {
		names = append(names, instance.Name)
	}
	slices.SortFunc(names, spell.CompareNames)
	return none, api.Errorf(api.Invalid, "Several instances", "%s holds %s. Choose one with --instance.",
		subject, spell.AndMore(spell.QuoteAll(names), 5))
}

// equipmentAmong reads those of the named instances that are equipment. The names must be sorted.
func (h Host) equipmentAmong(ctx context.Context, names []string) ([]api.ResourceInstance, error) {
	var query api.Query
	if len(names) == 1 {
		query.Name = names[0]
	}
	instances, err := client.List[api.ResourceInstance](ctx, h.dibs, query)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(instances, func(instance api.ResourceInstance) bool {
		_, named := slices.BinarySearch(names, instance.Name)
		return !named || isMachine(instance)
	}), nil
}

func takesWholeInstance(c claims.Claim, partName string) bool {
	reservation, _ := c.Object.(api.Reservation) // a group has no requests, and holds only portions
	return slices.ContainsFunc(reservation.Requests, func(request api.Request) bool {
		return demand.RequestName(request) == partName && request.Resources == nil
	})
}

// HeldOn adds up all the parts that a claim has on an instance. It returns false if there are none.
func HeldOn(c claims.Claim, instance string) (api.Allocation, bool) {
	parts := partsOn(c.Parts(), instance)
	if len(parts) == 0 {
		return api.Allocation{}, false
	}
	return merge(parts), true
}

func partsOn(parts []api.NamedAllocation, instance string) []api.NamedAllocation {
	return slices.DeleteFunc(parts, func(part api.NamedAllocation) bool { return part.Instance != instance })
}

// merge adds up parts that lie on one instance.
func merge(parts []api.NamedAllocation) api.Allocation {
	sum := parts[0].Allocation
	for _, part := range parts[1:] {
		sum.CPUMillis += part.CPUMillis
		sum.MemoryBytes += part.MemoryBytes
		sum.DiskBytes += part.DiskBytes
		sum.ShmBytes += part.ShmBytes
		sum.CPULimitMillis = addLimits(sum.CPULimitMillis, part.CPULimitMillis)
		sum.MemoryLimitBytes = addLimits(sum.MemoryLimitBytes, part.MemoryLimitBytes)
		sum.SetCores(cpuset.New(slices.Concat(sum.Cores, part.Cores)...).List())
		sum.Devices = addDevices(sum.Devices, part.Devices)
	}
	return sum
}

// addLimits returns nil, which is no limit, if either part has none.
func addLimits(a, b *int64) *int64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

// addDevices joins two lists of devices, in the order of their indices. Fractions or shares
// of one card become one entry, because a runtime rejects a list that names a card twice.
func addDevices(devices, more []api.AllocatedDevice) []api.AllocatedDevice {
	sum := slices.Clone(devices)
	for _, device := range more {
		i := slices.IndexFunc(sum, func(other api.AllocatedDevice) bool {
			return other.Class == device.Class && other.Index == device.Index && ptr.Equal(other.Start, device.Start)
		})
		if i < 0 {
			sum = append(sum, device)
			continue
		}
		// The ledger counts in ten-thousandths, so rounding to those removes the error of the addition.
		sum[i].Fraction = math.Round((sum[i].Fraction+device.Fraction)*api.WholeCard) / api.WholeCard
	}
	slices.SortStableFunc(sum, func(a, b api.AllocatedDevice) int { return a.Index - b.Index })
	return sum
}
