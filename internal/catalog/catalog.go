// Package catalog holds facts about accelerators, as data: the models that
// users may name without a class, MIG geometry and TPU topologies.
//
// The names, counts and partitions are those of Flyte's Resources, so that a
// request reads the same in both. Callers must not modify what they are given.
package catalog

import (
	"slices"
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
}

// SharedSuffix turns the name of a model into the name of a share of it.
const SharedSuffix = " shared"

var (
	one      = upTo(1)
	eight    = upTo(8)
	trainium = []int{1, 4, 8, 16}
)

var accelerators = []Accelerator{
	{Name: "A2", Class: api.GPU, Counts: one, MemoryGB: 16},
	{Name: "A10", Class: api.GPU, Counts: eight, MemoryGB: 24},
	{Name: "A10G", Class: api.GPU, Counts: eight, MemoryGB: 24},
	{Name: "A100", Class: api.GPU, Counts: eight, MemoryGB: 40, Partitions: []string{"1g.5gb", "2g.10gb", "3g.20gb", "4g.20gb", "7g.40gb"}},
	{Name: "A100_80G", Class: api.GPU, Counts: eight, MemoryGB: 80, Partitions: []string{"1g.10gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb"}},
	{Name: "B200", Class: api.GPU, Counts: eight, MemoryGB: 180},
	{Name: "H100", Class: api.GPU, Counts: eight, MemoryGB: 80, Partitions: []string{"1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb"}},
	{Name: "H200", Class: api.GPU, Counts: eight, MemoryGB: 141, Partitions: []string{"1g.18gb", "1g.35gb", "2g.35gb", "3g.71gb", "4g.71gb", "7g.141gb"}},
	{Name: "L4", Class: api.GPU, Counts: eight, MemoryGB: 24},
	{Name: "L40s", Class: api.GPU, Counts: eight, MemoryGB: 48},
	{Name: "T4", Class: api.GPU, Counts: eight, MemoryGB: 16},
	{Name: "V100", Class: api.GPU, Counts: eight, MemoryGB: 16},
	{Name: "RTX_PRO_4500", Class: api.GPU, Counts: one, MemoryGB: 32},
	{Name: "RTX_PRO_6000", Class: api.GPU, Counts: upTo(2), MemoryGB: 96, Partitions: []string{"1g.24gb", "2g.48gb", "4g.96gb"}},
	{Name: "GB10", Class: api.GPU, Counts: one, MemoryGB: 128},

	{Name: "T4 shared", Class: api.GPU, Counts: one, ShareOf: "T4"},
	{Name: "L4 shared", Class: api.GPU, Counts: one, ShareOf: "L4"},
	{Name: "A10G shared", Class: api.GPU, Counts: one, ShareOf: "A10G"},
	{Name: "A10 shared", Class: api.GPU, Counts: one, ShareOf: "A10"},
	{Name: "L40S shared", Class: api.GPU, Counts: one, ShareOf: "L40s"},

	{Name: "V5P", Class: api.TPU, MemoryGB: 95, Partitions: []string{
		"2x2x1", "2x2x2", "2x4x4", "4x4x4", "4x4x8", "4x8x8", "8x8x8", "8x8x16", "8x16x16", "16x16x16", "16x16x24",
	}},
	{Name: "V6E", Class: api.TPU, MemoryGB: 32, Partitions: []string{"1x1", "2x2", "2x4", "4x4", "4x8", "8x8", "8x16", "16x16"}},

	{Name: "Inf1", Class: api.Neuron, Counts: upTo(16), MemoryGB: 8},
	{Name: "Inf2", Class: api.Neuron, Counts: upTo(12), MemoryGB: 32},
	{Name: "Trn1", Class: api.Neuron, Counts: trainium, MemoryGB: 32},
	{Name: "Trn1n", Class: api.Neuron, Counts: trainium, MemoryGB: 32},
	{Name: "Trn2", Class: api.Neuron, Counts: trainium, MemoryGB: 96},
	{Name: "Trn2u", Class: api.Neuron, Counts: trainium, MemoryGB: 96},

	{Name: "MI100", Class: api.AMDGPU, Counts: one, MemoryGB: 32},
	{Name: "MI210", Class: api.AMDGPU, Counts: one, MemoryGB: 64},
	{Name: "MI250", Class: api.AMDGPU, Counts: one, MemoryGB: 128},
	{Name: "MI250X", Class: api.AMDGPU, Counts: one, MemoryGB: 128},
	{Name: "MI300A", Class: api.AMDGPU, Counts: one, MemoryGB: 128},
	{Name: "MI300X", Class: api.AMDGPU, Counts: one, MemoryGB: 192},
	{Name: "MI325X", Class: api.AMDGPU, Counts: one, MemoryGB: 256},
	{Name: "MI350X", Class: api.AMDGPU, Counts: one, MemoryGB: 288},
	{Name: "MI355X", Class: api.AMDGPU, Counts: one, MemoryGB: 288},

	{Name: "Gaudi1", Class: api.HabanaGaudi, Counts: one, MemoryGB: 32},
	{Name: "AppleSilicon", Class: api.AppleSilicon, Counts: one},
}

func upTo(n int) []int {
	counts := make([]int, n)
	for i := range counts {
		counts[i] = i + 1
	}
	return counts
}

// All lists the catalog, class by class.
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
	i := slices.IndexFunc(accelerators, func(a Accelerator) bool { return a.Name == name })
	if i < 0 {
		return Accelerator{}, false
	}
	return accelerators[i], true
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
	if i := slices.IndexFunc(accelerators, func(a Accelerator) bool { return a.ShareOf == model }); i >= 0 && model != "" {
		return accelerators[i].Name
	}
	return model + SharedSuffix
}
