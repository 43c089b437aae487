package demand

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// ShmAuto is the value of shm that means the instance's memory size.
const ShmAuto = "auto"

// Portion is the parsed resources of a request: a part of one instance.
type Portion struct {
	Amounts
	// Device is nil for none. For a device with names, it is the first of Choices.
	Device *Device
	// Choices has a device for each of the names, if those are given.
	Choices []Device
	// Indices are the cards that must serve, in ascending order, if those are given.
	Indices []int
}

// need is the need for cards of a portion that has a device.
func (p Portion) need() DeviceNeed {
	needOf := func(device Device) DeviceNeed {
		need := device.need()
		need.Indices = p.Indices
		return need
	}
	if p.Choices == nil {
		return needOf(*p.Device)
	}
	choices := make([]DeviceNeed, len(p.Choices))
	for i, device := range p.Choices {
		choices[i] = needOf(device)
	}
	return AnyOf(choices)
}

// ParseResources reads a resources object on its own. Unlike one in a request,
// it may ask for nothing.
func ParseResources(r api.Resources) (Portion, api.Problems) {
	var c checker
	portion := c.resources(api.Root, r)
	return portion, c.problems
}

func (c *checker) resources(at api.Path, r api.Resources) Portion {
	var p Portion
	p.CPUMillis, p.CPULimitMillis = c.withLimit(at, "cpu", r.CPU, r.CPULimit, c.instanceMillicores)
	p.MemoryBytes, p.MemoryLimitBytes = c.withLimit(at, "memory", r.Memory, r.MemoryLimit, c.bytes)
	p.DiskBytes, _ = c.bytes(at.Field("disk"), r.Disk)
	p.ShmBytes, p.ShmAuto = c.shm(at.Field("shm"), r.Shm)

	if r.GPU != nil {
		p.Device = c.gpu(at.Field("gpu"), string(*r.GPU))
	}
	if r.Device != nil {
		device := c.device(at.Field("device"), *r.Device)
		p.Device, p.Choices, p.Indices = device.Device, device.Choices, device.Indices
	}
	if r.GPU != nil && r.Device != nil {
		c.failf(at.Field("gpu"), "Two accelerators in one request",
			"gpu and device exclude each other. Keep one, or put the other in a request of its own.")
	}
	return p
}

// quantityReader reads an optional quantity, and reports whether one was given and is valid.
type quantityReader func(at api.Path, text *api.Quantity) (int64, bool)

// withLimit reads a pair of fields such as cpu and cpu_limit, given the name of the first.
func (c *checker) withLimit(
	at api.Path, name string, requestText, limitText *api.Quantity, read quantityReader,
) (request, limit int64) {
	requestAt := at.Field(name)
	limitAt := at.Field(name + "_limit")
	request, hasRequest := read(requestAt, requestText)
	limit, hasLimit := read(limitAt, limitText)
	switch {
	case limitText != nil && requestText == nil && c.known(requestAt):
		detail := fmt.Sprintf("A %[1]s limit needs a %[1]s request, because only the request is reserved.", name)
		c.fail(limitAt, "Limit without a request", detail, api.Hint{ID: api.HintAlsoSet, Field: requestAt})
	case hasRequest && hasLimit && limit < request:
		c.failf(limitAt, "Limit below its request",
			"The %s limit %s is less than the request %s. Raise the limit, or lower the request.",
			name, spell.Quote(*limitText), spell.Quote(*requestText))
	}
	return request, limit
}

// shm reads the optional size of shared memory, which may also be [ShmAuto].
func (c *checker) shm(at api.Path, text *api.Quantity) (bytes int64, auto bool) {
	if text == nil {
		return 0, false
	}
	if *text == ShmAuto {
		return 0, true
	}
	if _, near := spell.Nearest(string(*text), []string{ShmAuto}); near {
		c.failf(at, "Invalid quantity",
			`%s is not a size. Write "auto", or a quantity such as "16Gi".`, spell.Quote(*text))
		return 0, false
	}
	bytes, _ = c.bytes(at, text)
	return bytes, false
}
