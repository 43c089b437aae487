package tfschema

import (
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// RepairedBundles has the bundles that one run of Terraform plans to repair. It is safe for concurrent use,
// and its zero value is empty.
type RepairedBundles struct {
	mutex   sync.Mutex
	byGroup map[string]map[int]api.Allocation
}

// Set records the present allocations of the bundles that the plan repairs in the group with an id, by their index.
func (r *RepairedBundles) Set(groupID string, bundles map[int]api.Allocation) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.byGroup == nil {
		r.byGroup = map[string]map[int]api.Allocation{}
	}
	r.byGroup[groupID] = bundles
}

// Of returns what was set for a group. Callers must not modify it.
func (r *RepairedBundles) Of(groupID string) map[int]api.Allocation {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.byGroup[groupID]
}
