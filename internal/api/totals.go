package api

// Totals adds up what a claim asks for. It depends on the request alone.
type Totals struct {
	Instances   int64              `json:"instances" doc:"Whole instances."`
	CPUMillis   int64              `json:"cpu_millis"`
	MemoryBytes int64              `json:"memory_bytes"`
	DiskBytes   int64              `json:"disk_bytes"`
	TTLSeconds  *float64           `json:"ttl_seconds" doc:"Null for a claim that lasts until released."`
	Devices     map[string]float64 `json:"devices" doc:"Keyed like H100, A100/1g.5gb, T4 shared, V5P/2x2x1 or any."`

	DeviceChoices []DeviceChoice `json:"device_choices,omitempty" doc:"The requests by names or min_memory, which devices counts under any."`
}

// AnyModel is the key in [Totals.Devices] of a bare count, a model pattern, names or min_memory.
const AnyModel = "any"

// DeviceChoice is what one request asks for by names or by min_memory. It gets all its cards from one of the models.
type DeviceChoice struct {
	Models         []string `json:"models" doc:"Keyed like devices, in the order in which they are tried. For min_memory, those of the catalog."`
	Count          float64  `json:"count" doc:"For all the parts of the request together."`
	MinMemoryBytes *int64   `json:"min_memory_bytes" doc:"If set, a model outside the catalog may also serve."`
}
