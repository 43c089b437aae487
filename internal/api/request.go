package api

// Request asks for whole instances or, with Resources, portions of them.
type Request struct {
	Name        *string    `json:"name,omitempty"`
	BundleIndex *int64     `json:"bundle_index,omitempty" doc:"The bundle of the resource group from which to take the hardware."`
	Selector    *Selector  `json:"selector,omitempty"`
	Resources   *Resources `json:"resources,omitempty"`
}

// Selector narrows the instances that may serve a part.
type Selector struct {
	Type       *string           `json:"type,omitempty"`
	Instance   *string           `json:"instance,omitempty" doc:"The name of the one instance that may serve."`
	Quantity   *int64            `json:"quantity,omitempty" doc:"In a request only. Default 1."`
	Attributes map[string]string `json:"attributes,omitzero" doc:"An empty string matches any value."`

	Where       []string `json:"where,omitzero" doc:"Conditions that must all hold, such as rack != r2 or driver >= 550.54."`
	Prefer      []string `json:"prefer,omitzero" doc:"Conditions to meet where possible, the most important first. In a claim only."`
	MaxQuantity *int64   `json:"max_quantity,omitempty" doc:"In a request only. It gets as many as fit at the grant, from quantity up to this."`
}

// Resources is a portion of one instance.
type Resources struct {
	CPU         *Quantity      `json:"cpu,omitempty"`
	CPULimit    *Quantity      `json:"cpu_limit,omitempty"`
	Memory      *Quantity      `json:"memory,omitempty"`
	MemoryLimit *Quantity      `json:"memory_limit,omitempty"`
	Disk        *Quantity      `json:"disk,omitempty"`
	Shm         *Quantity      `json:"shm,omitempty" doc:"A quantity, or auto."`
	GPU         *Quantity      `json:"gpu,omitempty" doc:"A count of NVIDIA cards, or a catalog string such as H100:8."`
	Device      *DeviceRequest `json:"device,omitempty"`
}

// DeviceRequest names an accelerator in full.
type DeviceRequest struct {
	Name      *string   `json:"name,omitempty" doc:"Give one of name, names and min_memory."`
	Names     []string  `json:"names,omitzero" doc:"The request gets the first of these models on which all of it fits."`
	MinMemory *Quantity `json:"min_memory,omitempty" doc:"Like names, with the models of the class that have at least this memory, the smallest first."`
	Indices   []int64   `json:"indices,omitzero" doc:"These very cards. Needs an instance in the selector."`
	Quantity  *int64    `json:"quantity,omitempty" doc:"Default 1, or the number of indices."`
	Partition *string   `json:"partition,omitempty"`
	Class     *string   `json:"class,omitempty"`
}
