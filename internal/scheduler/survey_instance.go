package scheduler

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Surveyed is one instance of a [Survey]. Its attributes have the type's defaults.
type Surveyed struct {
	demand.Instance
	Status api.InstanceStatus
	// Usage has the amounts held now, by everyone together.
	Usage api.TypeCapacity
	// Tenancies are those that have begun, and then the bookings, soonest first.
	Tenancies []Tenancy
}

// Tenancy is all that one claim has on one instance. Of a claim that the viewer
// may not see, it has the project, the times, Whole and which pieces of cards alone.
type Tenancy struct {
	api.Holder
	Whole                             bool
	Devices                           []api.DeviceHold
	CPUMillis, MemoryBytes, DiskBytes int64
	// Inside is the reservations that are carved from it there.
	Inside []api.Holder
}

// Instances describes each instance.
func (s Survey) Instances() []Surveyed {
	instances := make([]Surveyed, len(s.sites))
	for i, at := range s.sites {
		present := at.during(instant(s.Now))
		instances[i] = Surveyed{Instance: at.Instance, Status: present.status(), Usage: withInstance(api.TypeCapacity{}, present), Tenancies: s.tenancies(at)}
		instances[i].Attributes = s.types[at.Type].WithDefaults(at.Attributes)
	}
	return instances
}

func (s Survey) tenancies(at *site) []Tenancy {
	inside := map[string][]*Claim{}
	for _, c := range s.carved[at.Name] {
		inside[c.Group] = append(inside[c.Group], c)
	}
	var tenancies []Tenancy
	position := map[*Claim]int{}
	for _, e := range at.entriesDuring(s.remaining()) {
		if _, met := position[e.claim]; !met {
			position[e.claim] = len(tenancies)
			tenancies = append(tenancies, Tenancy{Holder: s.viewer.holder(e.claim, s.Now), Inside: s.viewer.holders(inside[e.claim.ID], s.Now)})
		}
		tenancies[position[e.claim]].add(at.machine, e.hold, s.viewer.sees(e.claim))
	}
	for _, t := range tenancies {
		slices.SortFunc(t.Devices, compareDevices)
	}
	slices.SortFunc(tenancies, func(a, b Tenancy) int {
		return cmp.Or(compareHolders(a.Holder, b.Holder), slices.CompareFunc(a.Devices, b.Devices, compareDevices))
	})
	return tenancies
}

func (t *Tenancy) add(m *machine, h *api.Hold, seen bool) {
	t.Whole = t.Whole || h.Whole
	for _, d := range devicesOf(m, h) {
		if !seen {
			d.Streams, d.LatencyMicros = 0, 0
		}
		t.Devices = append(t.Devices, d)
	}
	if seen {
		t.CPUMillis, t.MemoryBytes, t.DiskBytes = t.CPUMillis+h.CPUMillis, t.MemoryBytes+h.MemoryBytes, t.DiskBytes+h.DiskBytes
	}
}

func compareDevices(a, b api.DeviceHold) int {
	return cmp.Or(cmp.Compare(a.Class, b.Class), a.Index-b.Index, a.Start-b.Start, cmp.Compare(a.Fraction, b.Fraction))
}
