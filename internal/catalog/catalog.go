// Package catalog holds facts about accelerators, as data: the models that
// users may name without a class, MIG geometry and TPU topologies.
//
// It has every name, count and partition of Flyte's Resources, so that a request
// reads the same in both, and further models that have no gpu string.
// Callers must not modify what they are given.
package catalog

import (
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Accelerator is one name in the catalog.
type Accelerator struct {
	Name  string
	Class api.Class
	// Counts are those that a gpu string may carry. A TPU has no string form.
	Counts []int
	// Partitions are the MIG profiles or TPU topologies that a request may name
	// without a class. The hardware may have more: see [MIG] and [HasTopology].
	Partitions []string
	// MemoryGB is the memory of one card or chip, of the smaller variant where
	// there are two, and 0 where it is not fixed.
	MemoryGB int
	// ShareOf is the model of which this name is a time-sliced share.
	ShareOf string
	// BeyondFlyte marks a model that Flyte's list lacks. It has no gpu string.
	BeyondFlyte bool
	// CustomWithClass says that a device block which gives this model a class is
	// a custom device, whose partition is a fixed label and not a MIG profile.
	// Inventories declared these models in that way before the catalog had them.
	CustomWithClass bool
}

// SharedSuffix turns the name of a model into the name of a share of it.
const SharedSuffix = " shared"

var byName = func() map[string]Accelerator {
	index := make(map[string]Accelerator, len(accelerators))
	for _, a := range accelerators {
		index[a.Name] = a
	}
	return index
}()

// All lists the catalog. Flyte's models come first.
func All() []Accelerator { return accelerators }

// Names lists the names in the catalog.
func Names() []string {
	names := make([]string, len(accelerators))
	for i, a := range accelerators {
		names[i] = a.Name
	}
	return names
}

// Lookup finds an accelerator by its exact name.
func Lookup(name string) (Accelerator, bool) {
	a, found := byName[name]
	return a, found
}

// Strings lists the values of gpu that name this accelerator.
func (a Accelerator) Strings() []string {
	var spellings []string
	if a.Class == api.AppleSilicon {
		spellings = append(spellings, a.Name)
	}
	for _, count := range a.Counts {
		spellings = append(spellings, a.Name+":"+strconv.Itoa(count))
	}
	return spellings
}

// ShareName is the name that requests use for a time-sliced share of a model.
func ShareName(model string) string {
	for _, a := range flyteModels {
		if a.ShareOf != "" && a.ShareOf == model {
			return a.Name
		}
	}
	return model + SharedSuffix
}
