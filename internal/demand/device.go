package demand

import (
	"fmt"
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
	// Custom says that the partition is a fixed label, even if the model has MIG.
	Custom bool
	// MinMemoryBytes is the least memory of each card, for a device without a name. It is 0 for no bound.
	MinMemoryBytes int64
}

// need says which cards serve the device, and how.
func (d Device) need() DeviceNeed {
	n := DeviceNeed{
		Classes:   []api.Class{d.Class},
		Model:     Model{Name: d.Name, MinMemory: d.MinMemoryBytes},
		Count:     d.Quantity,
		Partition: d.Partition,
	}
	sharedModel, shared := shareOf(d.Name)
	switch {
	case shared:
		n.Kind = Share
		n.Model.Name = sharedModel
	case d.Class == api.TPU && d.Partition == "":
		n.Kind = Chips
	case d.Class == api.TPU:
		chips, _ := catalog.Chips(d.Partition)
		n.Kind = Slice
		n.Count = int(chips)
	case d.Partition != "" && !d.Custom && supportsMIG(d.Class, d.Name):
		n.Kind = MIG
	}
	return n
}

// supportsMIG reports whether the MIG geometry of a card is known.
func supportsMIG(class api.Class, model string) bool {
	return class == api.GPU && catalog.MIG(model) != nil
}

// ruleSource says what decides the quantities and partitions that a device may have.
type ruleSource int

const (
	// fromCatalog allows only what the catalog lists for the model.
	fromCatalog ruleSource = iota
	// fromHardware allows whatever the hardware is not known to lack.
	fromHardware
)

// sourceOf is the source of the rules for a device. By giving a class, a user opts out of the catalog's lists.
func sourceOf(class *string) ruleSource {
	if class == nil {
		return fromCatalog
	}
	return fromHardware
}

// isCustom reports whether a device of the catalog is checked as if it were outside it, because it has a class.
func isCustom(model string, source ruleSource) bool {
	accelerator, _ := catalog.Lookup(model)
	return source == fromHardware && accelerator.CustomWithClass
}

// setClass is the hint to give a class to the device at a path, and so to opt out of the catalog's lists.
func setClass(deviceAt api.Path, class api.Class) api.Hint {
	return api.Hint{ID: api.HintSetClass, Field: deviceAt.Field("class"), Value: string(class)}
}

// shareOf is the model that a name such as "T4 shared" asks for a share of.
func shareOf(name string) (model string, shared bool) {
	if known, ok := catalog.Lookup(name); ok {
		return known.ShareOf, known.ShareOf != ""
	}
	return strings.CutSuffix(name, catalog.SharedSuffix)
}

// namedDevice reads a device that has a name. It returns nil if the device has a problem or an unknown field.
func (c *checker) namedDevice(at api.Path, r api.DeviceRequest) *Device {
	before := c.failures
	name := ptr.Deref(r.Name, "")
	class, identified := c.identify(at, at.Field("name"), "device name", name, r.Class)
	partition := c.optionalName(at.Field("partition"), "partition", r.Partition)
	device := Device{Class: class, Name: name, Partition: partition}
	identified = identified && c.failures == before
	return c.completeDevice(at, r, device, identified, sourceOf(r.Class), sourceOf(r.Class))
}

// completeDevice checks the partition and the quantity of a request's device against its class and name, if those are
// identified. It returns the device with its quantity, or nil if there is a problem or an unknown field.
func (c *checker) completeDevice(
	at api.Path, r api.DeviceRequest, device Device, identified bool, partitions, quantities ruleSource,
) *Device {
	before := c.failures
	partitionAt := at.Field("partition")
	quantityAt := at.Field("quantity")
	if device.Class == api.Custom {
		c.notForSeats(at, "partition", device.Partition != "")
	} else if identified && device.Partition != "" {
		c.partition(partitionAt, device.Class, device.Name, device.Partition, partitions)
	}
	hardwareKnown := identified && c.failures == before && c.known(partitionAt)

	quantity := r.QuantityOrDefault()
	if r.Quantity == nil && r.Indices != nil {
		quantityAt = at.Field("indices")
	}
	switch {
	case !c.asksForSome(at, quantity):
	case device.Class == "", device.Class == api.TPU && !hardwareKnown:
		// The upper bound depends on a field that is invalid or unknown.
	case device.Class == api.TPU && device.Partition != "":
		c.sliceQuantity(quantityAt, device.Partition, quantity)
	case device.Class == api.Custom:
		c.seatQuantity(quantityAt, quantity)
	case quantities == fromHardware:
		c.between(quantityAt, "device quantity", quantity, 1, api.MaxDevices)
	default:
		c.catalogQuantity(quantityAt, device.Name, quantity)
	}

	if !hardwareKnown || c.failures > before || !c.known(at.Field("quantity")) {
		return nil
	}
	device.Quantity = int(quantity)
	device.Custom = device.Partition != "" && isCustom(device.Name, partitions)
	return &device
}

// identify finds the class of the device at a path: the one given, or else that of its model in the catalog.
// nameAt is the field that has the model. It reports whether both model and class are known and valid.
func (c *checker) identify(at, nameAt api.Path, what, name string, class *string) (api.Class, bool) {
	classAt := at.Field("class")
	validName := c.name(nameAt, what, name)
	if name == api.AnyModel {
		detail := fmt.Sprintf("No device may be named %q, which stands for any model in totals. Name the model.", name)
		c.fail(nameAt, "Reserved name", detail, api.Hint{ID: api.HintCountAnyGPU})
		validName = false
	}
	if class != nil {
		given, validClass := oneOf(c, classAt, "device class", *class, api.Classes())
		if given == api.Custom && validName {
			validName = c.seatModel(nameAt, name)
		}
		return given, validClass && validName
	}
	if !validName || !c.known(classAt) {
		return "", false
	}

	accelerator, found := catalog.Lookup(name)
	if !found {
		detail := spell.Quote(name) + " is not in the catalog." + spell.DidYouMean(name, catalog.Names())
		c.fail(nameAt, "Unknown device", detail, api.Hint{ID: api.HintChooseClass, Field: classAt})
	}
	return accelerator.Class, found
}

const invalidDeviceQuantity = "Invalid device quantity"

// asksForSome checks that the quantity of the device at a path is 1 or more.
func (c *checker) asksForSome(at api.Path, quantity int64) bool {
	if quantity < 1 {
		detail := fmt.Sprintf("The quantity is %d. Ask for 1 or more.", quantity)
		c.fail(at.Field("quantity"), invalidDeviceQuantity, detail, api.Hint{ID: api.HintOmitDevice, Field: at})
	}
	return quantity >= 1
}

// sliceQuantity checks the quantity of a TPU that has a topology.
func (c *checker) sliceQuantity(at api.Path, topology string, quantity int64) {
	chips, _ := catalog.Chips(topology)
	if quantity == 1 || quantity == chips {
		return
	}
	detail := fmt.Sprintf(
		"A request for the topology %s takes the whole slice, so its quantity is 1 or its %s, not %d.",
		topology, spell.Count(chips, "chip"), quantity)
	c.fail(at, invalidDeviceQuantity, detail, api.Hint{ID: api.HintRepeatRequest})
}

// catalogQuantity checks a quantity of 1 or more against what the catalog allows for the model.
func (c *checker) catalogQuantity(at api.Path, name string, quantity int64) {
	deviceAt := at.Parent()
	accelerator, _ := catalog.Lookup(name)
	switch {
	case accelerator.Class == api.TPU:
		most := catalog.MostChipsOnOneHost(name)
		if quantity > int64(most) {
			detail := fmt.Sprintf("One %s host has at most %d chips, not %d. Its topologies are %s.",
				name, most, quantity, spell.And(accelerator.Partitions))
			c.fail(at, invalidDeviceQuantity, detail, api.Hint{
				ID:    api.HintSetTopology,
				Field: deviceAt.Field("partition"),
			})
		}
	case accelerator.ShareOf != "":
		if quantity > 1 {
			detail := fmt.Sprintf("A share is access to one card, so the quantity of %s is 1, not %d.", name, quantity)
			c.fail(at, invalidDeviceQuantity, detail, api.Hint{ID: api.HintRepeatRequest})
		}
	case accelerator.BeyondFlyte:
		c.between(at, "device quantity", quantity, 1, api.MaxDevices)
	case accelerator.Class == api.GPU:
		if quantity > mostCatalogCards {
			detail := fmt.Sprintf("The quantity of %s is 1 to %d, not %d.", name, mostCatalogCards, quantity)
			c.fail(at, invalidDeviceQuantity, detail, setClass(deviceAt, api.GPU))
		}
	case quantity > api.MaxDevices || !slices.Contains(accelerator.Counts, int(quantity)):
		detail := fmt.Sprintf("The quantity of %s is %s, not %d.", name, countChoices(accelerator.Counts), quantity)
		c.fail(at, invalidDeviceQuantity, detail, setClass(deviceAt, accelerator.Class))
	}
}
