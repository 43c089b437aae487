package blueprint

import (
	"bytes"
	"encoding/json"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// templateAllocation has the fields that an allocation has in Terraform. A template may print a whole
// allocation, so a further field would change its commands, and Terraform would run them again.
type templateAllocation struct {
	api.Allocation
	CPUSet struct{} `json:"cpuset,omitzero"`
}

// resourceValues converts allocations to what a template sees as .resources: lists and maps,
// with the same field names as in JSON.
func resourceValues(allocations map[string][]api.Allocation) (map[string]any, error) {
	complete := make(map[string][]templateAllocation, len(allocations))
	for name, list := range allocations {
		complete[name] = make([]templateAllocation, len(list))
		for i, allocation := range list {
			complete[name][i].Allocation = withEmptyCollections(allocation)
		}
	}
	encoded, err := json.Marshal(complete)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	// A float64 would round a large count of bytes.
	decoder.UseNumber()
	var values map[string]any
	if err := decoder.Decode(&values); err != nil {
		return nil, err
	}
	convertNumbers(values)
	return values, nil
}

// withEmptyCollections replaces nil lists and maps with empty ones, so that a template can loop over them.
func withEmptyCollections(a api.Allocation) api.Allocation {
	if a.Cores == nil {
		a.Cores = []int{}
	}
	if a.Devices == nil {
		a.Devices = []api.AllocatedDevice{}
	}
	if a.Attributes == nil {
		a.Attributes = map[string]string{}
	}
	return a
}

// convertNumbers turns each [json.Number] into an int or, failing that, a float64.
// It changes lists and maps in place.
func convertNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return int(whole)
		}
		fraction, _ := value.Float64()
		return fraction
	case []any:
		for i, item := range value {
			value[i] = convertNumbers(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = convertNumbers(item)
		}
	}
	return value
}
