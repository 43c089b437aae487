package api

import "slices"

// Defaults of fields that may be omitted. The service stores and returns them,
// so that an omitted field and its default spelled out are the same object.
const (
	DefaultAttributeType = "string"
	DefaultStrategy      = "PACK"
	DefaultStreams       = 110
)

func fill[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// WithDefaults is a copy with every default filled in.
func (t ResourceType) WithDefaults() ResourceType {
	t.Attributes = slices.Clone(t.Attributes)
	for i := range t.Attributes {
		fill(&t.Attributes[i].Type, DefaultAttributeType)
		fill(&t.Attributes[i].Required, false)
	}
	return t
}

// WithDefaults is a copy with every default filled in.
func (r ResourceInstance) WithDefaults() ResourceInstance {
	fill(&r.Drain, false)
	r.Devices = slices.Clone(r.Devices)
	for i := range r.Devices {
		fill(&r.Devices[i].Count, 1)
		fill(&r.Devices[i].MIG, false)
		fill(&r.Devices[i].Streams, DefaultStreams)
	}
	return r
}

// WithDefaults is a copy with every default filled in, but for the name and the project.
func (r Reservation) WithDefaults() Reservation {
	r.fillDefaults()
	r.Requests = slices.Clone(r.Requests)
	for i := range r.Requests {
		request := &r.Requests[i]
		fill(&request.Name, DefaultRequest)
		if request.Selector != nil {
			request.Selector = new(*request.Selector)
			fill(&request.Selector.Quantity, 1)
		}
		if request.Resources != nil && request.Resources.Device != nil {
			request.Resources = new(*request.Resources)
			request.Resources.Device = new(*request.Resources.Device)
			fill(&request.Resources.Device.Quantity, 1)
		}
	}
	return r
}

// WithDefaults is a copy with every default filled in, but for the name and the project.
func (g ResourceGroup) WithDefaults() ResourceGroup {
	g.fillDefaults()
	return g
}

func (c *Claim) fillDefaults() {
	fill(&c.Strategy, DefaultStrategy)
}
