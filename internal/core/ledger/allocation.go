package ledger

import (
	"cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Allocation shows the hold of a part as its user sees it.
func (l *Ledger) Allocation(p demand.Part, h api.Hold) api.Allocation {
	node := &Node{}
	if s := l.State(h.Instance); s != nil {
		node = s.Node
	}
	instance := &node.Instance
	a := api.Allocation{
		Instance:         h.Instance,
		Type:             instance.Type,
		Attributes:       l.Type(instance.Type).WithDefaults(instance.Attributes),
		CPUMillis:        h.CPUMillis,
		CPULimitMillis:   unlessZero(p.CPULimitMillis),
		MemoryBytes:      h.MemoryBytes,
		MemoryLimitBytes: unlessZero(p.MemoryLimitBytes),
		DiskBytes:        h.DiskBytes,
		ShmBytes:         p.ShmBytes,
		Devices:          make([]api.AllocatedDevice, len(h.Devices)),
	}
	a.SetCores(h.Cores)
	if p.ShmAuto {
		a.ShmBytes = instance.MemoryBytes
	}
	for i, d := range h.Devices {
		a.Devices[i] = allocatedDevice(node, d)
	}
	return a
}

func allocatedDevice(n *Node, d api.DeviceHold) api.AllocatedDevice {
	card := n.Card(d)
	if card == nil {
		card = &demand.Card{}
	}
	device := api.AllocatedDevice{
		Class:     d.Class,
		Model:     card.Model,
		Index:     d.Index,
		UUID:      unlessZero(card.UUID),
		Partition: unlessZero(cmp.Or(d.Profile, card.Partition)),
		Shared:    d.Shared,
		Fraction:  float64(d.Fraction) / api.WholeCard,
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
