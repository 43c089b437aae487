package discover

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// UnknownModel is the model of cards whose source counts them but does not name them.
const UnknownModel = "UNKNOWN"

// cards is some cards of one kind, as their source gives them.
type cards struct {
	product   string
	memoryMiB int64 // of one card, if known
	// machineType is a cloud's instance type, by which --model can name cards that have no product.
	machineType string
	// class is what the source says for certain, and likelyClass what it suggests.
	class, likelyClass api.Class
	count              int64
	// index and uuid, if known, are those of a single card.
	index            *int64
	uuid             string
	mig              bool
	shares           int64
	partition, slice string
}

// known is the name by which --model finds the cards.
func (c cards) known() string { return cmp.Or(c.product, c.machineType, UnknownModel) }

type productKey struct {
	name      string
	memoryMiB int64
}

func (r *reader) product(name string, memoryMiB int64) catalog.Product {
	key := productKey{name, memoryMiB}
	if _, cached := r.products[key]; !cached {
		r.products[key] = catalog.Identify(name, memoryMiB)
	}
	return r.products[key]
}

// identify finds the model and class of cards, and says what is in doubt.
func (r *reader) identify(at place, c cards) (catalog.Product, bool) {
	name, replaced := r.replaced("model", r.Models, c.known())
	if !replaced && c.product == "" {
		name, replaced = r.replaced("model", r.Models, UnknownModel)
	}
	if len(name) > api.MaxNameBytes {
		r.failf(at, "The product name %s is past the limit of %d bytes. Shorten it.", spell.Quote(name), api.MaxNameBytes)
		return catalog.Product{}, false
	}
	p := r.product(name, c.memoryMiB)
	if c.class != "" && p.Class != "" && c.class != p.Class {
		r.failf(at, "%s is of the class %s, but is listed as %s. Correct one of the two.", spell.Quote(name), p.Class, c.class)
		return p, false
	}
	p.Class, p.SizeUnstated = cmp.Or(p.Class, c.class, c.likelyClass), p.SizeUnstated && !replaced
	switch {
	case len(p.Models) > 1:
		r.failf(at, "%s could be %s. Say which, as in --model %s.", spell.Quote(name), spell.Or(p.Models), spell.Quote(name+"="+p.Models[0]))
	case p.Class == "":
		r.failf(at, `%s is not in the catalog, and nothing says what kind of device it is. Add a column "class" with %s; `+
			"or, if this is no accelerator, keep its columns as text with --column HEADER=attribute.", spell.Quote(name), spell.Or(api.Classes()))
	default:
		return p, true
	}
	return p, false
}

// devices turns cards into device blocks, one for each run of equal cards.
func (r *reader) devices(at place, all []cards) []api.Device {
	if !r.fewEnoughCards(at, all) {
		return nil
	}
	var devices []api.Device
	next := map[api.Class]int64{}
	renumbered := false
	for _, c := range all {
		p, ok := r.identify(at, c)
		if !ok {
			continue
		}
		d := r.device(at, c, p)
		for i := range c.count {
			d.Indices = append(d.Indices, next[p.Class]+i)
		}
		if c.index != nil {
			renumbered = renumbered || d.Indices[0] != *c.index
			d.Indices = []int64{*c.index}
		}
		if c.mig && d.MIG == nil {
			d.DrainedIndices = slices.Clone(d.Indices)
		}
		blocks := len(devices)
		if devices = appendDevice(devices, d); len(devices) > blocks && c.index == nil && next[p.Class] > 0 {
			r.notef(at, "The source does not say which card has which index, so they are counted from 0 in the order written. Set indices if the machine differs.")
		}
		next[p.Class] += c.count
	}
	for i := range devices {
		if !renumbered {
			devices[i].Indices = nil
		}
	}
	return devices
}

func (r *reader) fewEnoughCards(at place, all []cards) bool {
	var total int64
	for _, c := range all {
		if total += min(c.count, api.MaxDevices+1); total > api.MaxDevices {
			r.failf(at, "This machine has more than the limit of %d devices. Check the count.", api.MaxDevices)
			return false
		}
	}
	return true
}

func (r *reader) device(at place, c cards, p catalog.Product) api.Device {
	d := api.Device{Model: p.Models[0], Count: &c.count, Shares: given(c.shares), Partition: given(c.partition), Slice: given(c.slice)}
	if c.uuid != "" {
		d.UUIDs = []string{c.uuid}
	}
	if _, known := catalog.Lookup(d.Model); !known {
		d.Class = new(string(p.Class))
	}
	switch {
	case d.Model == UnknownModel:
		r.notef(at, "The source does not name these cards, so they are custom devices: model %s, class %s. Name them with --model %s=NAME.", UnknownModel, p.Class, c.known())
	case d.Class != nil:
		r.notef(at, "%s is not in the catalog, so it is a custom device: model %s, class %s.", spell.Quote(cmp.Or(c.product, d.Model)), spell.Quote(d.Model), p.Class)
	case p.SizeUnstated:
		r.notef(at, "%s states no size, and in the catalog A100 is the 40 GB card. If these have 80 GB, pass --model %s.", spell.Quote(c.product), spell.Quote(c.known()+"=A100_80G"))
	}
	if c.mig && catalog.MIG(d.Model) == nil {
		r.notef(at, "%s is in MIG mode, and its MIG geometry is not known, so these cards are drained.", spell.Quote(d.Model))
	} else {
		d.MIG = given(c.mig)
	}
	return d
}

// appendDevice adds a block, or adds its cards to the last if they are alike.
func appendDevice(devices []api.Device, d api.Device) []api.Device {
	if len(devices) == 0 {
		return append(devices, d)
	}
	last := &devices[len(devices)-1]
	if !alike(last, &d) {
		return append(devices, d)
	}
	last.Count = new(*last.Count + *d.Count)
	last.Indices, last.UUIDs = append(last.Indices, d.Indices...), append(last.UUIDs, d.UUIDs...)
	last.DrainedIndices = append(last.DrainedIndices, d.DrainedIndices...)
	return devices
}

// alike reports whether two blocks differ only in which cards they have.
func alike(a, b *api.Device) bool {
	return a.Model == b.Model && ptr.Equal(a.Class, b.Class) && ptr.Equal(a.MIG, b.MIG) && ptr.Equal(a.Shares, b.Shares) &&
		ptr.Equal(a.Partition, b.Partition) && ptr.Equal(a.Slice, b.Slice) && (a.UUIDs == nil) == (b.UUIDs == nil)
}

// given points to a value, or is nil for the zero value.
func given[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
