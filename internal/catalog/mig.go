package catalog

import (
	"maps"
	"slices"
)

// MIGCard is the geometry of a card that can be cut into MIG partitions.
type MIGCard struct {
	ComputeSlices int
	MemorySlices  int
	// StartsConfirmed is false where the start positions are inferred from
	// cards of the same shape, not read from a driver or from NVIDIA's guide.
	StartsConfirmed bool
	Profiles        []MIGProfile
}

// MIGProfile is one size of partition. A partition covers the memory slices
// from its start to start+Memory-1, and partitions of a card may not overlap.
type MIGProfile struct {
	Name    string
	Compute int   // slices
	Memory  int   // slices
	Max     int   // partitions of this profile on one card
	Starts  []int // ascending
}

// The sizes in profile names are rounded, and the same name has different
// shapes on different cards, so profiles are only ever looked up by card.
var migCards = map[string]*MIGCard{
	"A100":     sevenSlices(true, "5gb", "10gb", "20gb", "40gb"),
	"A100_80G": sevenSlices(true, "10gb", "20gb", "40gb", "80gb"),
	"H100":     sevenSlices(true, "10gb", "20gb", "40gb", "80gb"),
	"H100_NVL": sevenSlices(true, "12gb", "24gb", "47gb", "94gb"),
	// The starts of these two are inferred from the H100, which has the same profile IDs, fractions and counts.
	"H200": sevenSlices(false, "18gb", "35gb", "71gb", "141gb"),
	"B200": sevenSlices(false, "23gb", "45gb", "90gb", "180gb"),

	// The names of these profiles are from NVIDIA's mig-parted and GPU Operator. Their starts are inferred
	// from the H100, whose slices they share. NVIDIA's MIG guide gives GH200, GB200 and H20 seven partitions, as here.
	// Drivers differ by a few GB in what they call the profiles of the last three.
	"A800":       sevenSlices(false, "5gb", "10gb", "20gb", "40gb"),
	"A800_80G":   sevenSlices(false, "10gb", "20gb", "40gb", "80gb"),
	"H800":       sevenSlices(false, "10gb", "20gb", "40gb", "80gb"),
	"H800_NVL":   sevenSlices(false, "12gb", "24gb", "47gb", "94gb"),
	"H20":        sevenSlices(false, "12gb", "24gb", "48gb", "96gb"),
	"GH200":      sevenSlices(false, "12gb", "24gb", "48gb", "96gb"),
	"GH200_144G": sevenSlices(false, "18gb", "36gb", "72gb", "144gb"),
	"GB200":      sevenSlices(false, "23gb", "47gb", "93gb", "186gb"),
	"B300":       sevenSlices(false, "34gb", "67gb", "135gb", "269gb"),
	"GB300":      sevenSlices(false, "35gb", "70gb", "139gb", "278gb"),

	"RTX_PRO_6000": {ComputeSlices: 4, MemorySlices: 4, StartsConfirmed: true, Profiles: slices.Concat(
		aligned(4, 1, "1g.24gb", "+me", "+gfx", "+me.all", "-me"),
		aligned(4, 2, "2g.48gb", "+gfx", "+me.all", "-me"),
		aligned(4, 4, "4g.96gb", "+gfx"),
	)},
	"RTX_PRO_4500": {ComputeSlices: 2, MemorySlices: 2, Profiles: slices.Concat(
		aligned(2, 1, "1g.16gb", "+gfx", "+me.all", "-me"),
		aligned(2, 2, "2g.32gb", "+gfx"),
	)},
	"A30": {ComputeSlices: 4, MemorySlices: 4, StartsConfirmed: true, Profiles: slices.Concat(
		aligned(4, 1, "1g.6gb", "+me"),
		aligned(4, 2, "2g.12gb", "+me"),
		aligned(4, 4, "4g.24gb"),
	)},
}

// sevenSlices is a card of 7 compute and 8 memory slices, given the names of an
// eighth, a quarter, a half and the whole of its memory.
func sevenSlices(confirmed bool, eighth, quarter, half, whole string) *MIGCard {
	anywhere := []int{0, 1, 2, 3, 4, 5, 6}
	return &MIGCard{ComputeSlices: 7, MemorySlices: 8, StartsConfirmed: confirmed, Profiles: []MIGProfile{
		{Name: "1g." + eighth, Compute: 1, Memory: 1, Max: 7, Starts: anywhere},
		{Name: "1g." + eighth + "+me", Compute: 1, Memory: 1, Max: 1, Starts: anywhere},
		{Name: "1g." + quarter, Compute: 1, Memory: 2, Max: 4, Starts: []int{0, 2, 4, 6}},
		{Name: "2g." + quarter, Compute: 2, Memory: 2, Max: 3, Starts: []int{0, 2, 4}},
		{Name: "3g." + half, Compute: 3, Memory: 4, Max: 2, Starts: []int{0, 4}},
		{Name: "4g." + half, Compute: 4, Memory: 4, Max: 1, Starts: []int{0}},
		{Name: "7g." + whole, Compute: 7, Memory: 8, Max: 1, Starts: []int{0}},
	}}
}

// aligned is a profile that starts at any multiple of its size, with its
// suffixed variants. Those that take the media engines come once a card.
func aligned(cardSlices, size int, name string, suffixes ...string) []MIGProfile {
	plain := MIGProfile{Name: name, Compute: size, Memory: size, Max: cardSlices / size}
	for start := 0; start < cardSlices; start += size {
		plain.Starts = append(plain.Starts, start)
	}
	profiles := []MIGProfile{plain}
	for _, suffix := range suffixes {
		variant := plain
		variant.Name += suffix
		if suffix == "+me" || suffix == "+me.all" {
			variant.Max = 1
		}
		profiles = append(profiles, variant)
	}
	return profiles
}

// MIG is the geometry of an NVIDIA model, or nil if none is known.
func MIG(model string) *MIGCard { return migCards[model] }

// MIGModels lists the models with a known geometry.
func MIGModels() []string { return slices.Sorted(maps.Keys(migCards)) }

// Profile finds one of the card's profiles by name, or returns nil.
func (c *MIGCard) Profile(name string) *MIGProfile {
	for i := range c.Profiles {
		if c.Profiles[i].Name == name {
			return &c.Profiles[i]
		}
	}
	return nil
}

// ProfileNames lists the card's profiles, smallest first.
func (c *MIGCard) ProfileNames() []string {
	names := make([]string, len(c.Profiles))
	for i, p := range c.Profiles {
		names[i] = p.Name
	}
	return names
}
