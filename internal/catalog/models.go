package catalog

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

var (
	one      = upTo(1)
	eight    = upTo(8)
	trainium = []int{1, 4, 8, 16}

	flatTopologies = []string{"1x1", "2x2", "2x4", "4x4", "4x8", "8x8", "8x16", "16x16"}
)

var accelerators = slices.Concat(flyteModels, furtherModels)

// flyteModels have the names, counts and partitions of Flyte's Resources.
var flyteModels = []Accelerator{
	{Name: "A2", Class: api.GPU, Counts: one, MemoryGB: 16},
	{Name: "A10", Class: api.GPU, Counts: eight, MemoryGB: 24},
	{Name: "A10G", Class: api.GPU, Counts: eight, MemoryGB: 24},
	{Name: "A100", Class: api.GPU, Counts: eight, MemoryGB: 40, Partitions: []string{
		"1g.5gb", "2g.10gb", "3g.20gb", "4g.20gb", "7g.40gb",
	}},
	{Name: "A100_80G", Class: api.GPU, Counts: eight, MemoryGB: 80, Partitions: []string{
		"1g.10gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb",
	}},
	{Name: "B200", Class: api.GPU, Counts: eight, MemoryGB: 180},
	{Name: "H100", Class: api.GPU, Counts: eight, MemoryGB: 80, Partitions: []string{
		"1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb",
	}},
	{Name: "H200", Class: api.GPU, Counts: eight, MemoryGB: 141, Partitions: []string{
		"1g.18gb", "1g.35gb", "2g.35gb", "3g.71gb", "4g.71gb", "7g.141gb",
	}},
	{Name: "L4", Class: api.GPU, Counts: eight, MemoryGB: 24},
	{Name: "L40s", Class: api.GPU, Counts: eight, MemoryGB: 48},
	{Name: "T4", Class: api.GPU, Counts: eight, MemoryGB: 16},
	{Name: "V100", Class: api.GPU, Counts: eight, MemoryGB: 16},
	{Name: "RTX_PRO_4500", Class: api.GPU, Counts: one, MemoryGB: 32},
	{Name: "RTX_PRO_6000", Class: api.GPU, Counts: upTo(2), MemoryGB: 96, Partitions: []string{
		"1g.24gb", "2g.48gb", "4g.96gb",
	}},
	{Name: "GB10", Class: api.GPU, Counts: one, MemoryGB: 128},

	{Name: "T4 shared", Class: api.GPU, Counts: one, ShareOf: "T4"},
	{Name: "L4 shared", Class: api.GPU, Counts: one, ShareOf: "L4"},
	{Name: "A10G shared", Class: api.GPU, Counts: one, ShareOf: "A10G"},
	{Name: "A10 shared", Class: api.GPU, Counts: one, ShareOf: "A10"},
	{Name: "L40S shared", Class: api.GPU, Counts: one, ShareOf: "L40s"},

	{Name: "V5P", Class: api.TPU, MemoryGB: 95, Partitions: []string{
		"2x2x1", "2x2x2", "2x4x4", "4x4x4", "4x4x8", "4x8x8", "8x8x8", "8x8x16", "8x16x16", "16x16x16", "16x16x24",
	}},
	{Name: "V6E", Class: api.TPU, MemoryGB: 32, Partitions: flatTopologies},

	{Name: "Inf1", Class: api.Neuron, Counts: upTo(16), MemoryGB: 8},
	{Name: "Inf2", Class: api.Neuron, Counts: upTo(12), MemoryGB: 32},
	{Name: "Trn1", Class: api.Neuron, Counts: trainium, MemoryGB: 32},
	{Name: "Trn1n", Class: api.Neuron, Counts: trainium, MemoryGB: 32},
	{Name: "Trn2", Class: api.Neuron, Counts: trainium, MemoryGB: 96},
	{Name: "Trn2u", Class: api.Neuron, Counts: trainium, MemoryGB: 96},

	{Name: "MI100", Class: api.AMDGPU, Counts: one, MemoryGB: 32},
	{Name: "MI210", Class: api.AMDGPU, Counts: one, MemoryGB: 64},
	// The memory of these two is the whole card's. ROCm and dibs count each of its two 64 GB dies as a device.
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

// furtherModels are those that Flyte's list lacks. Their memory is the size under which they are sold.
var furtherModels = []Accelerator{
	{Name: "V5E", Class: api.TPU, MemoryGB: 16, Partitions: flatTopologies, BeyondFlyte: true, CustomWithClass: true},

	// A partition of these two has always been a MIG profile, also in a device block with a class.
	{Name: "A30", Class: api.GPU, MemoryGB: 24, Partitions: MIG("A30").ProfileNames(), BeyondFlyte: true},
	{Name: "H100_NVL", Class: api.GPU, MemoryGB: 94, Partitions: MIG("H100_NVL").ProfileNames(), BeyondFlyte: true},

	// Data-centre cards.
	nvidia("A800", 40), nvidia("A800_80G", 80), nvidia("H800", 80), nvidia("H800_NVL", 94), nvidia("H20", 96),
	nvidia("GH200", 96), nvidia("GH200_144G", 144), nvidia("GB200", 186), nvidia("B300", 288), nvidia("GB300", 288),
	nvidia("A16", 16), nvidia("A40", 48), nvidia("L20", 48), nvidia("L40", 48),
	nvidia("V100S", 32), nvidia("P100", 12), nvidia("P40", 24), nvidia("P4", 8), nvidia("K80", 12),

	// Workstation cards.
	nvidia("QUADRO_RTX_4000", 8), nvidia("QUADRO_RTX_5000", 16),
	nvidia("QUADRO_RTX_6000", 24), nvidia("QUADRO_RTX_8000", 48),
	nvidia("RTX_A2000", 6), nvidia("RTX_A4000", 16), nvidia("RTX_A4500", 20),
	nvidia("RTX_A5000", 24), nvidia("RTX_A5500", 24), nvidia("RTX_A6000", 48),
	nvidia("RTX_2000_ADA", 16), nvidia("RTX_4000_ADA", 20), nvidia("RTX_4500_ADA", 24),
	nvidia("RTX_5000_ADA", 32), nvidia("RTX_6000_ADA", 48), nvidia("RTX_PRO_4000", 24),

	// Desktop cards.
	nvidia("TITAN_XP", 12), nvidia("TITAN_V", 12), nvidia("TITAN_RTX", 24),
	nvidia("GTX_1080", 8), nvidia("GTX_1080_TI", 11), nvidia("RTX_2080", 8), nvidia("RTX_2080_TI", 11),
	nvidia("RTX_3060", 8), nvidia("RTX_3070", 8), nvidia("RTX_3080", 10), nvidia("RTX_3080_TI", 12),
	nvidia("RTX_3090", 24), nvidia("RTX_3090_TI", 24),
	nvidia("RTX_4070", 12), nvidia("RTX_4080", 16), nvidia("RTX_4090", 24),
	nvidia("RTX_5080", 16), nvidia("RTX_5090", 32),
}

// nvidia returns a card that is beyond Flyte's list. A request may name any of its MIG profiles.
func nvidia(name string, memoryGB int) Accelerator {
	card := Accelerator{Name: name, Class: api.GPU, MemoryGB: memoryGB, BeyondFlyte: true, CustomWithClass: true}
	if geometry := MIG(name); geometry != nil {
		card.Partitions = geometry.ProfileNames()
	}
	return card
}

func upTo(n int) []int {
	counts := make([]int, n)
	for i := range counts {
		counts[i] = i + 1
	}
	return counts
}
