package demand

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// IsForSeats reports whether the need is for devices of the class [api.Custom], and not for accelerators.
func (n DeviceNeed) IsForSeats() bool { return slices.Contains(n.Classes, api.Custom) }

// IsForSeats reports whether the part asks for devices of the class [api.Custom].
func (p Part) IsForSeats() bool { return slices.ContainsFunc(p.Devices, DeviceNeed.IsForSeats) }

// DeclaresSeats reports whether a device block of an instance has the class [api.Custom].
func DeclaresSeats(d api.Device) bool { return ptr.Deref(d.Class, "") == string(api.Custom) }

// seatModel checks that a valid name can be a model of seats. Totals and quotas have only the name to go by, so it
// must not be that of an accelerator or of a share.
func (c *checker) seatModel(at api.Path, name string) bool {
	_, isAccelerator := catalog.Lookup(name)
	_, isShare := shareOf(name)
	if isAccelerator || isShare {
		c.failf(at, "Accelerator in the class CUSTOM",
			"%s names an accelerator or a share of one, and the class CUSTOM is for other things, such as licence "+
				"seats. Choose another name, or remove class.", spell.Quote(name))
	}
	return !isAccelerator && !isShare
}

// seatBlock refuses the fields of a device block that mean nothing for seats.
func (c *checker) seatBlock(at api.Path, d api.Device) {
	c.notForSeats(at, "mig", ptr.Deref(d.MIG, false))
	c.notForSeats(at, "shares", d.Shares != nil)
	c.notForSeats(at, "partition", d.Partition != nil)
	c.notForSeats(at, "slice", d.Slice != nil)
	c.notForSeats(at, "memory", d.Memory != nil)
	// A stored instance has the default filled in.
	c.notForSeats(at, "streams", ptr.Deref(d.Streams, DefaultStreams) != DefaultStreams)
}

// notForSeats refuses a field of the device at a path, if it is set.
func (c *checker) notForSeats(at api.Path, field string, isSet bool) {
	if isSet {
		detail := "A device of the class CUSTOM is only counted, so it has no " + field + "."
		c.fail(at.Field(field), "Not for the class CUSTOM", detail, removeField(at.Field(field)))
	}
}

// seatCount checks that a block of an instance has no more seats than an instance can. It reports whether that is so.
func (c *checker) seatCount(at api.Path, count *int64) bool {
	if count == nil || *count <= api.MaxDevices {
		return true
	}
	instances := (*count-1)/api.MaxDevices + 1
	c.failf(at, "Too many seats",
		"This device has %s seats, and the limit on one instance is %d. Declare the pool as %s instances with at "+
			"most %d each. A request that names no instance takes its seats from any of them, and a quota counts "+
			"them together.", spell.Int(*count), api.MaxDevices, spell.Int(instances), api.MaxDevices)
	return false
}

// seatQuantity checks the number of seats that one part asks for.
func (c *checker) seatQuantity(at api.Path, quantity int64) {
	if quantity > api.MaxDevices {
		c.failf(at, invalidDeviceQuantity,
			"The quantity is %s. One part takes its seats from one instance, which has at most %d. "+
				"Ask for fewer in each part, and repeat the part with the selector's quantity.",
			spell.Int(quantity), api.MaxDevices)
	}
}
