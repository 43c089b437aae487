package api

// TopologyLevel says how the parts of a claim lie over the values of one attribute, such as rack.
type TopologyLevel struct {
	Attribute string `json:"attribute"`
	Rule      string `json:"rule" doc:"same (one value), fewest (as few values as possible) or distinct (each part its own)."`
	GroupSize *int64 `json:"group_size,omitempty" doc:"So many consecutive parts share one value, and the rule applies to those groups. Default 1."`
}
