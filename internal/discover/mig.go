package discover

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// cardsBehind finds the cards that carry MIG partitions, for a source that lists only the partitions.
func (r cardResolver) cardsBehind(c identified) ([]identified, bool) {
	if catalog.MIG(c.model) == nil {
		return r.fixedPartitions(c), true
	}
	candidates := []string{c.model}
	if c.sizeUnstated {
		candidates = append(candidates, c.model+"_80G")
	}
	fewest := map[string]int64{}
	for _, model := range candidates {
		if cards, fits := fewestCards(catalog.MIG(model), c.Partitions); fits {
			fewest[model] = cards
		}
	}
	if nvl := catalog.MIG(c.model + "_NVL"); len(fewest) == 0 && nvl != nil {
		if cards, fits := fewestCards(nvl, c.Partitions); fits {
			fewest[c.model+"_NVL"] = cards
		}
	}
	// Some models are also sold with other memory than the catalog's, as the H20 is with 141 GB.
	if known, _ := catalog.Lookup(c.model); len(fewest) == 0 && known.CustomWithClass {
		return r.fixedPartitions(c), true
	}
	profiles := spell.And(slices.Sorted(maps.Keys(c.Partitions)))
	fitting := slices.Sorted(maps.Keys(fewest))
	switch {
	case len(fitting) == 1:
		c.model, c.sizeUnstated = fitting[0], false
	case c.Count > 0 && !c.sizeUnstated:
		// The source names and counts the cards itself, so it does not matter what its driver calls their profiles.
	case len(fitting) == 0:
		r.report.Failf(r.at, "%s cannot be cut into %s. Name the right card with --model %s.",
			c.model, profiles, spell.Quote(optionKey(c.Cards)+"=NAME"))
		return nil, false
	case c.Count == 0:
		r.report.Failf(r.at, "Both %s have %s. Say which these are, as in --model %s.",
			spell.And(fitting), profiles, spell.Quote(optionKey(c.Cards)+"="+fitting[1]))
		return nil, false
	}
	if fewest[c.model] > c.Count {
		c.Count = fewest[c.model]
		r.report.Notef(r.at, "The source counts MIG partitions and not cards, "+
			"so count is the fewest cards that have room for them. Raise it if cards are only partly cut.")
	}
	c.MIG = true
	return []identified{c}, true
}

// fewestCards returns how many cards the partitions need at least, and false if the card lacks one of the profiles.
func fewestCards(card *catalog.MIGCard, partitions map[string]int64) (int64, bool) {
	counts := map[*catalog.MIGProfile]int64{}
	for name, count := range partitions {
		profile := nearestProfile(card, name)
		if profile == nil {
			return 0, false
		}
		counts[profile] += count
	}
	var compute, memory, cards int64
	for profile, count := range counts {
		compute += count * int64(profile.Compute)
		memory += count * int64(profile.Memory)
		cards = max(cards, divideUp(count, profile.Max))
	}
	return max(cards, divideUp(compute, card.ComputeSlices), divideUp(memory, card.MemorySlices)), true
}

// nearestProfile finds a profile whose size is a little off. Slurm derives the size from the partition's usable
// memory, which makes 3g.40gb into 3g.39gb, and drivers differ by up to a tenth on Blackwell cards.
func nearestProfile(card *catalog.MIGCard, name string) *catalog.MIGProfile {
	if profile := card.Profile(name); profile != nil {
		return profile
	}
	compute, gb := parseProfile(name)
	for i, profile := range card.Profiles {
		_, profileGB := parseProfile(profile.Name)
		if profile.Compute == compute && max(gb-profileGB, profileGB-gb) <= max(profileGB/8, 1) {
			return &card.Profiles[i]
		}
	}
	return nil
}

// parseProfile reads a name such as "3g.40gb".
func parseProfile(name string) (computeSlices, gb int) {
	_, _ = fmt.Sscanf(name, "%dg.%dgb", &computeSlices, &gb) // Another name gives zeros, which match no profile.
	return computeSlices, gb
}

// fixedPartitions keeps each partition of a card of unknown geometry as a device.
func (r cardResolver) fixedPartitions(c identified) []identified {
	r.report.Notef(r.at, "The geometry of the cards behind these MIG partitions is not known, "+
		"so each partition is a device with a fixed partition label.")
	var fixed []identified
	for _, profile := range slices.Sorted(maps.Keys(c.Partitions)) {
		c.Partition, c.Count = profile, c.Partitions[profile]
		fixed = append(fixed, c)
	}
	return fixed
}

// fewestUnknownCards returns how many cards of unknown geometry some partitions need at least.
func fewestUnknownCards(partitions map[string]int64) int64 {
	const mostComputeSlices = 7 // of any card
	var compute int64
	for name, count := range partitions {
		each, _ := parseProfile(name)
		compute += count * int64(each)
	}
	return divideUp(compute, mostComputeSlices)
}

func divideUp(n int64, by int) int64 { return (n + int64(by) - 1) / int64(by) }
