package scheduler

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// SetQuota bounds what a project may be granted from now on. It takes nothing away.
func (f *Fleet) SetQuota(project string, q demand.Quota) {
	f.changed()
	if q.Equal(demand.NoQuota()) {
		delete(f.quotas, project)
		delete(f.diaries, project)
	} else if f.quotas[project] = q; f.diaries[project] == nil {
		f.diaries[project] = f.newDiary(project)
	}
}

// resource is one thing that a quota bounds.
type resource struct {
	name  string // as in a quota block
	model string // of devices
}

var (
	wholeInstances = resource{name: "instances"}
	cpuMillis      = resource{name: "cpu"}
	memoryBytes    = resource{name: "memory"}
)

func cardsOf(model string) resource { return resource{"devices", model} }

func sortedResources(amounts map[resource]int64) []resource {
	return slices.SortedFunc(maps.Keys(amounts), func(a, b resource) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.model, b.model)) })
}

func (r resource) label() string { return cmp.Or(r.model, r.name) }

func (r resource) spell(amount int64) string {
	switch r {
	case wholeInstances:
		return spell.Count(amount, "whole instance")
	case cpuMillis:
		return spellCores(amount)
	case memoryBytes:
		return spell.Bytes(amount)
	default:
		return spellCards(amount)
	}
}

func bound(q demand.Quota, r resource) int64 {
	switch {
	case r == wholeInstances:
		return q.Instances
	case r == cpuMillis:
		return q.CPUMillis
	case r == memoryBytes:
		return q.MemoryBytes
	case q.Devices == nil:
		return demand.Unbounded
	default:
		return q.Devices[r.model]
	}
}

// charges calls charge with each amount that a hold counts against a quota.
func charges(m *machine, h *api.Hold, charge func(resource, int64)) {
	if h.Whole {
		charge(wholeInstances, 1)
	}
	charge(cpuMillis, h.CPUMillis)
	charge(memoryBytes, h.MemoryBytes)
	for _, d := range h.Devices {
		if i := m.cardAt(d); i >= 0 {
			charge(cardsOf(m.cards[i].Model), d.Fraction)
		}
	}
}

// charged adds up what holds count against a quota.
func (f *Fleet) charged(holds []api.Hold) map[resource]int64 {
	charged := map[resource]int64{}
	for i := range holds {
		if s := f.site(holds[i].Instance); s != nil {
			charges(s.machine, &holds[i], func(r resource, amount int64) { charged[r] = sum(charged[r], amount) })
		}
	}
	return charged
}

// accounts is what each project holds of each resource.
type accounts map[account]total

type account struct {
	project string
	resource
}

func (a accounts) count(project string, m *machine, h *api.Hold, sign int64) {
	charges(m, h, func(r resource, amount int64) {
		key := account{project, r}
		if next := a[key].plus(sign * amount); next == (total{}) {
			delete(a, key)
		} else {
			a[key] = next
		}
	})
}

// total is a sum in 128 bits, so that taking out what was added restores it.
type total struct{ high, low uint64 }

func (t total) plus(amount int64) total {
	low, carry := bits.Add64(t.low, uint64(amount), 0)
	return total{t.high + uint64(amount>>63) + carry, low}
}

func (t total) capped() int64 {
	if t.high > 0 {
		return math.MaxInt64
	}
	return int64(min(t.low, math.MaxInt64))
}
