package api

// Capacity sums up a fleet, or the part of it that a selector matches.
type Capacity struct {
	Models map[string]ModelCapacity `json:"models" doc:"By device model."`
	Types  map[string]TypeCapacity  `json:"types" doc:"By resource type."`
}

// ModelCapacity counts the cards of one model. Partitions, shares and fractions
// count as their part of a card, and Total = Held + Free + Drained.
type ModelCapacity struct {
	Class                 Class   `json:"class"`
	Total                 float64 `json:"total"`
	Held                  float64 `json:"held"`
	Free                  float64 `json:"free"`
	Drained               float64 `json:"drained" doc:"Not held, and granted to no one."`
	MostFreeOnOneInstance int64   `json:"most_free_on_one_instance" doc:"The most whole cards that one request could get now."`
}

// TypeCapacity counts the instances of one type, where Total = Held + Free +
// Drained, and what they offer.
type TypeCapacity struct {
	Total       int64 `json:"total"`
	Held        int64 `json:"held" doc:"Instances on which anything is held."`
	Free        int64 `json:"free" doc:"Instances on which nothing is held, and that are not drained."`
	Drained     int64 `json:"drained" doc:"Drained instances on which nothing is held."`
	CPUMillis   Usage `json:"cpu_millis"`
	MemoryBytes Usage `json:"memory_bytes"`
	DiskBytes   Usage `json:"disk_bytes"`
}

// Usage is one amount summed over instances. What is not held on a drained
// instance counts in Total, but in neither Held nor Free.
type Usage struct {
	Total                 int64 `json:"total"`
	Held                  int64 `json:"held"`
	Free                  int64 `json:"free"`
	MostFreeOnOneInstance int64 `json:"most_free_on_one_instance"`
}
