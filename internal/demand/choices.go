package demand

import (
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// device reads the device of a request, as a portion with no amounts.
// That portion has no device if there is a problem or an unknown field.
func (c *checker) device(at api.Path, r api.DeviceRequest) Portion {
	var p Portion
	before := c.failures
	switch c.modelField(at, r) {
	case "name":
		p.Device = c.namedDevice(at, r)
	case "names":
		p.Choices = c.deviceChoices(at, r)
		if p.Choices != nil {
			p.Device = &p.Choices[0]
		}
	case "min_memory":
		p.Device = c.deviceByMemory(at, r)
	}
	p.Indices = c.cardIndices(at, r)
	if p.Device != nil && p.Indices != nil {
		c.indicesSuitDevice(at.Field("indices"), p.need())
	}
	if c.failures > before || !c.known(at.Field("indices")) {
		return Portion{}
	}
	return p
}

// modelField is the one of the fields name, names and min_memory that a device has. It is empty if there is none.
func (c *checker) modelField(at api.Path, r api.DeviceRequest) string {
	var given []string
	if r.Name != nil {
		given = append(given, "name")
	}
	if r.Names != nil {
		given = append(given, "names")
	}
	if r.MinMemory != nil {
		given = append(given, "min_memory")
	}
	switch {
	case len(given) > 1:
		detail := fmt.Sprintf("This device has %s, which each say what model it is. Keep only one.", spell.And(given))
		c.fail(at.Field(given[1]), "Several ways to choose a model", detail)
		return given[0]
	case len(given) == 1:
		return given[0]
	case !c.known(at.Field("name")):
		return "name" // The checks that need no model can still run.
	case !c.known(at.Field("names"), at.Field("min_memory")):
		return ""
	default:
		c.failf(at.Field("name"), "Device without a model",
			"This device does not say what model it is. Set name for one model, names for the first of several "+
				"that fits, or min_memory for the smallest that has enough memory.")
		return ""
	}
}

// deviceChoices reads a device that has names. It returns nil if the device has a problem or an unknown field.
func (c *checker) deviceChoices(at api.Path, r api.DeviceRequest) []Device {
	namesAt := at.Field("names")
	if len(r.Names) == 0 {
		c.failf(namesAt, "No device names", "This list is empty. Name at least one model, the preferred first.")
		return nil
	}
	if !c.fewEnough(namesAt, "device names", len(r.Names), api.MaxDeviceNames) {
		return nil
	}

	// What is wrong whatever the model is reported once, on its own field.
	before := c.failures
	partition := c.optionalName(at.Field("partition"), "partition", r.Partition)
	c.asksForSome(at, r.QuantityOrDefault())
	if r.Class != nil {
		oneOf(c, at.Field("class"), "device class", *r.Class, api.Classes())
	}
	if c.failures > before {
		return nil
	}

	var choices []Device
	for i := range r.Names {
		if device := c.deviceChoice(at, r, i, partition); device != nil {
			choices = append(choices, *device)
		}
	}
	if len(choices) < len(r.Names) || !c.allOrNoneAreSlices(namesAt, choices) {
		return nil
	}
	return choices
}

// deviceChoice reads the device that one of the names stands for. All its problems are reported on that name.
func (c *checker) deviceChoice(at api.Path, r api.DeviceRequest, position int, partition string) *Device {
	name := r.Names[position]
	nameAt := at.Field("names").Index(position)
	class, identified := c.identify(at, nameAt, "device name", name, r.Class)
	if !identified {
		return nil
	}
	if slices.Contains(r.Names[:position], name) {
		c.failf(nameAt, "Duplicate device name",
			"%s is already in this list. Remove one of the two.", spell.Quote(name))
		return nil
	}

	// One class is given for all the names, so a GPU of another vendor keeps its own.
	known, inCatalog := catalog.Lookup(name)
	if inCatalog && FamilyOf(known.Class) == FamilyOf(class) {
		class = known.Class
	}
	// Only a class lifts the catalog's limit on a quantity, and no one class is right for several vendors.
	quantities := sourceOf(r.Class)
	mayMixVendors := haveSeveralClasses(r.Names) || c.unknown.Touches(at.Field("names"))
	if mayMixVendors && class != api.TPU && known.ShareOf == "" {
		quantities = fromHardware
	}

	reported := len(c.problems)
	device := Device{Class: class, Name: name, Partition: partition}
	complete := c.completeDevice(at, r, device, true, sourceOf(r.Class), quantities)
	for i := reported; i < min(len(c.problems), maxProblems); i++ {
		c.problems[i].Field = nameAt
	}
	return complete
}

// haveSeveralClasses reports whether the catalog has some names in different classes.
func haveSeveralClasses(names []string) bool {
	classes := map[api.Class]bool{}
	for _, name := range names {
		if known, found := catalog.Lookup(name); found {
			classes[known.Class] = true
		}
	}
	return len(classes) > 1
}

// allOrNoneAreSlices checks that a partition is a TPU topology for all the names of a device, or for none.
// A slice counts its CPU and memory once for each host, so the totals would otherwise depend on the model.
func (c *checker) allOrNoneAreSlices(at api.Path, choices []Device) bool {
	isSlice := func(d Device) bool { return d.need().Kind == Slice }
	for i, device := range choices {
		if isSlice(device) != isSlice(choices[0]) {
			c.failf(at.Index(i), "TPU slice among other devices",
				"Only one of %s and %s is a TPU, so the partition would be a topology for only that one. "+
					"List only TPUs, or none.", spell.Quote(choices[0].Name), spell.Quote(device.Name))
			return false
		}
	}
	return true
}

// deviceByMemory reads a device that has min_memory. It returns nil if the device has a problem or an unknown field.
func (c *checker) deviceByMemory(at api.Path, r api.DeviceRequest) *Device {
	before := c.failures
	classAt := at.Field("class")
	partitionAt := at.Field("partition")
	device := Device{Class: api.GPU, Partition: c.optionalName(partitionAt, "partition", r.Partition)}
	device.MinMemoryBytes, _ = c.cardMemory(at.Field("min_memory"), r.MinMemory)
	if r.Class != nil {
		device.Class, _ = oneOf(c, classAt, "device class", *r.Class, api.Classes())
	} else if !c.known(classAt) {
		device.Class = ""
	}
	if device.Partition != "" && device.Class != api.TPU && device.Class != "" {
		const detail = "min_memory is the memory of a whole card, and each model has its own partitions. " +
			"To get a partition, list the models that have it in names."
		c.fail(partitionAt, "Partition with min_memory", detail, removeField(partitionAt))
	}
	identified := c.failures == before && device.Class != ""
	return c.completeDevice(at, r, device, identified, fromHardware, fromHardware)
}
