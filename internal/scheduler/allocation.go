package scheduler

import (
	"cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Allocation shows a part's hold as its user sees it.
func (f *Fleet) Allocation(p demand.Part, h api.Hold) api.Allocation {
	m := &machine{}
	if s := f.site(h.Instance); s != nil {
		m = s.machine
	}
	a := api.Allocation{
		Instance: h.Instance, Type: m.Type, Attributes: f.types[m.Type].WithDefaults(m.Attributes),
		CPUMillis: h.CPUMillis, CPULimitMillis: unlessZero(p.CPULimitMillis), Cores: append([]int{}, h.Cores...),
		MemoryBytes: h.MemoryBytes, MemoryLimitBytes: unlessZero(p.MemoryLimitBytes),
		DiskBytes: h.DiskBytes, ShmBytes: p.ShmBytes, Devices: make([]api.AllocatedDevice, len(h.Devices)),
	}
	if p.ShmAuto {
		a.ShmBytes = m.MemoryBytes
	}
	for i, d := range h.Devices {
		a.Devices[i] = allocatedDevice(m, d)
	}
	return a
}

func allocatedDevice(m *machine, d api.DeviceHold) api.AllocatedDevice {
	card := &demand.Card{}
	if i := m.cardAt(d); i >= 0 {
		card = m.cards[i]
	}
	device := api.AllocatedDevice{
		Class: d.Class, Model: card.Model, Index: d.Index, UUID: unlessZero(card.UUID),
		Partition: unlessZero(cmp.Or(d.Profile, card.Partition)), Shared: d.Shared, Fraction: float64(d.Fraction) / api.WholeCard,
	}
	if d.Profile != "" {
		device.Start = &d.Start
	}
	return device
}

func unlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
