package api

import "slices"

// Defaults of fields that may be omitted. The service stores and returns them,
// so that an omitted field and one that is set to its default give the same object.
const (
	DefaultAttributeType = "string"
	DefaultStrategy      = "PACK"
	DefaultStreams       = 110
	DefaultQueueOrder    = "arrival"
	DefaultUsageHalfLife = "7d"
)

// setDefault gives an omitted field its default value.
func setDefault[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// WithDefaults is a copy with every default filled in.
func (t ResourceType) WithDefaults() ResourceType {
	t.Attributes = slices.Clone(t.Attributes)
	for i := range t.Attributes {
		setDefault(&t.Attributes[i].Type, DefaultAttributeType)
		setDefault(&t.Attributes[i].Required, false)
	}
	return t
}

// WithDefaults is a copy with every default filled in.
func (r ResourceInstance) WithDefaults() ResourceInstance {
	setDefault(&r.Drain, false)
	r.Devices = slices.Clone(r.Devices)
	for i := range r.Devices {
		setDefault(&r.Devices[i].Count, 1)
		setDefault(&r.Devices[i].MIG, false)
		setDefault(&r.Devices[i].Streams, DefaultStreams)
	}
	return r
}

// WithDefaults is a copy with every default filled in, except for the name and the project.
func (r Reservation) WithDefaults() Reservation {
	r.fillDefaults()
	r.Requests = slices.Clone(r.Requests)
	for i := range r.Requests {
		request := &r.Requests[i]
		setDefault(&request.Name, DefaultRequest)
		// What a request points to is copied before it is changed, since the original shares it.
		if request.Selector != nil {
			request.Selector = new(*request.Selector)
			setDefault(&request.Selector.Quantity, 1)
		}
		if request.Resources != nil && request.Resources.Device != nil {
			request.Resources = new(*request.Resources)
			request.Resources.Device = new(*request.Resources.Device)
			setDefault(&request.Resources.Device.Quantity, request.Resources.Device.QuantityOrDefault())
		}
	}
	return r
}

// QuantityOrDefault is the quantity that is given, or else the number of indices, or else 1.
func (r DeviceRequest) QuantityOrDefault() int64 {
	if r.Quantity != nil {
		return *r.Quantity
	}
	return int64(max(len(r.Indices), 1))
}

// WithDefaults is a copy with every default filled in, except for the name and the project.
func (g ResourceGroup) WithDefaults() ResourceGroup {
	g.fillDefaults()
	return g
}

// WithDefaults is a copy with every default filled in.
func (s Settings) WithDefaults() Settings {
	setDefault(&s.QueueOrder, DefaultQueueOrder)
	setDefault(&s.UsageHalfLife, DefaultUsageHalfLife)
	return s
}

func (c *Claim) fillDefaults() {
	setDefault(&c.Strategy, DefaultStrategy)
}
