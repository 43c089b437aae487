package demand

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// mostCatalogCards is how many of one NVIDIA model a device block without a
// class may ask for.
const mostCatalogCards = 8

// Device is the accelerator of a request, in the user's words.
type Device struct {
	Class     api.Class
	Name      string // empty for any model
	Quantity  int
	Partition string
}

// need says which cards serve the device, and how.
func (d Device) need() DeviceNeed {
	n := DeviceNeed{Classes: []api.Class{d.Class}, Model: Model{Name: d.Name}, Count: d.Quantity, Partition: d.Partition}
	switch model, shared := shareOf(d.Name); {
	case shared:
		n.Kind, n.Model.Name = Share, model
	case d.Class == api.TPU && d.Partition == "":
		n.Kind = Chips
	case d.Class == api.TPU:
		chips, _ := catalog.Chips(d.Partition)
		n.Kind, n.Count = Slice, int(chips)
	case d.Class == api.GPU && d.Partition != "" && catalog.MIG(d.Name) != nil:
		n.Kind = MIG
	}
	return n
}

// shareOf is the model that a name such as "T4 shared" asks for a share of.
func shareOf(name string) (model string, shared bool) {
	if known, ok := catalog.Lookup(name); ok {
		return known.ShareOf, known.ShareOf != ""
	}
	return strings.CutSuffix(name, catalog.SharedSuffix)
}

// device reads the device block of a request. It returns nil for a problem, and
// while it cannot tell what is asked for.
func (c *checker) device(at api.Path, r api.DeviceRequest) *Device {
	before := c.failures
	partitionAt, quantityAt := at.Field("partition"), at.Field("quantity")
	class, identified := c.identify(at, "name", r.Name, r.Class)
	d := Device{Class: class, Name: r.Name, Partition: c.optionalName(partitionAt, "partition", r.Partition)}
	custom := r.Class != nil
	if identified && d.Partition != "" {
		c.partition(partitionAt, class, d.Name, d.Partition, !custom)
	}
	settled := identified && c.failures == before && c.known(partitionAt)

	switch quantity := ptr.Deref(r.Quantity, 1); {
	case quantity < 1:
		c.failf(quantityAt, "Invalid device quantity", "The quantity is %d. Ask for 1 or more, or remove the device block.", quantity)
	case class == "", class == api.TPU && !settled: // the bound depends on what is wrong or unknown
	case class == api.TPU && d.Partition != "":
		c.sliceQuantity(quantityAt, d.Partition, quantity)
	case custom:
		c.between(quantityAt, "device quantity", quantity, 1, api.MaxDevices)
	default:
		c.catalogQuantity(quantityAt, d.Name, quantity)
	}
	if !settled || c.failures > before || !c.known(quantityAt) {
		return nil
	}
	d.Quantity = int(ptr.Deref(r.Quantity, 1))
	return &d
}

// identify finds the class of a device from its block, whose field nameField has
// the model. It reports whether both are known and valid.
func (c *checker) identify(at api.Path, nameField, name string, class *string) (api.Class, bool) {
	nameAt := at.Field(nameField)
	named := c.name(nameAt, "device "+nameField, name)
	if name == api.AnyModel {
		c.failf(nameAt, "Reserved name", `No device may be named %q, which stands for any model in totals. `+
			"Name the model or, to ask for any NVIDIA cards, set gpu to a count.", name)
		named = false
	}
	if class != nil {
		given, ok := oneOf(c, at.Field("class"), "device class", *class, api.Classes())
		return given, ok && named
	}
	if !named || !c.known(at.Field("class")) {
		return "", false
	}
	known, ok := catalog.Lookup(name)
	if !ok {
		c.failf(nameAt, "Unknown device", `%s is not in the catalog.%s For a device outside the catalog, also set class to %s.`,
			spell.Quote(name), spell.DidYouMean(name, catalog.Names()), spell.Or(api.Classes()))
	}
	return known.Class, ok
}

func (c *checker) sliceQuantity(at api.Path, topology string, quantity int64) {
	if chips, _ := catalog.Chips(topology); quantity != 1 && quantity != chips {
		c.failf(at, "Invalid device quantity", "A request for the topology %s takes the whole slice, so its quantity is 1 or its %s, not %d. "+
			"For several slices, set the quantity of a selector.", topology, spell.Count(chips, "chip"), quantity)
	}
}

func (c *checker) catalogQuantity(at api.Path, name string, quantity int64) {
	const summary = "Invalid device quantity"
	known, _ := catalog.Lookup(name)
	switch {
	case known.Class == api.TPU:
		if most := catalog.MostChipsOnOneHost(name); quantity > int64(most) {
			c.failf(at, summary, "One %s host has at most %d chips, not %d. For more, set partition to a topology: %s.",
				name, most, quantity, spell.Or(known.Partitions))
		}
	case known.ShareOf != "":
		if quantity > 1 {
			c.failf(at, summary, "A share is access to one card, so the quantity of %s is 1, not %d. For several, set the quantity of a selector.", name, quantity)
		}
	case known.Class == api.GPU:
		if quantity > mostCatalogCards {
			c.failf(at, summary, `The quantity of %s is 1 to %d, not %d. For more on one instance, also set class = "GPU".`, name, mostCatalogCards, quantity)
		}
	case quantity > api.MaxDevices || !slices.Contains(known.Counts, int(quantity)):
		c.failf(at, summary, "The quantity of %s is %s, not %d. For another number, also set class = %q.",
			name, countChoices(known.Counts), quantity, known.Class)
	}
}
