package catalog

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/api"

// gibibyte is what the makers of cards call a GB.
const gibibyte = 1 << 30

// largerVariantGB has the second size of the cards that are sold in two, where the catalog has one name for both.
var largerVariantGB = map[string]int{"V100": 32, "P100": 16, "RTX_A2000": 12, "RTX_3060": 12, "RTX_3080": 12}

// dieGB has the memory of one die of the cards whose dies each count as a device.
var dieGB = map[string]int{"MI250": 64, "MI250X": 64}

// DeviceMemory is the memory in bytes of one device of a model, in its smaller and its larger variant. Most models
// have one variant, so the two are equal. Both are 0 if the catalog lacks the model in that class, or its memory.
func DeviceMemory(class api.Class, model string) (smaller, larger int64) {
	known, found := byName[model]
	if !found || known.Class != class {
		return 0, 0
	}
	gb := known.MemoryGB
	if die, hasDies := dieGB[model]; hasDies {
		gb = die
	}
	return int64(gb) * gibibyte, int64(max(gb, largerVariantGB[model])) * gibibyte
}
