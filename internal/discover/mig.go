package discover

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var migProfile = regexp.MustCompile(`(?i)([1-7])g[._-]?(\d+)gb`)

// cutProfile splits a product or resource name at its MIG profile, which it spells
// as NVIDIA does and without any suffix. The profile is "" if there is none.
func cutProfile(name string) (before, profile string) {
	m := migProfile.FindStringSubmatch(name)
	if m == nil {
		return name, ""
	}
	before, _, _ = strings.Cut(name, m[0])
	return strings.TrimRight(before, "_-."), m[1] + "g." + m[2] + "gb"
}

const layoutNote = "Cards in MIG mode get mig = true. Their present partitions are not carried over: dibs picks positions as requests come."

// cardsBehind finds the cards that carry MIG partitions, for the sources that
// list only the partitions, by profile.
func (r *reader) cardsBehind(at place, c cards, partitions map[string]int64) []cards {
	p, ok := r.identify(at, c)
	if !ok {
		return nil
	}
	profiles := slices.Sorted(maps.Keys(partitions))
	if catalog.MIG(p.Models[0]) == nil {
		return r.fixedPartitions(at, c, partitions)
	}
	models := []string{p.Models[0]}
	if p.SizeUnstated {
		models = append(models, "A100_80G")
	}
	models = slices.DeleteFunc(models, func(model string) bool {
		return slices.ContainsFunc(profiles, func(profile string) bool { return catalog.MIG(model).Profile(profile) == nil })
	})
	switch len(models) {
	case 0:
		r.failf(at, "%s cannot be cut into %s. Name the right card with --model %s.", p.Models[0], spell.And(profiles), spell.Quote(c.known()+"=NAME"))
		return nil
	case 2:
		r.failf(at, "Both A100 and A100_80G have %s. Say which these are, as in --model %s.", spell.And(profiles), spell.Quote(c.known()+"=A100_80G"))
		return nil
	}
	if p.SizeUnstated {
		c.memoryMiB = map[string]int64{"A100": 40 << 10, "A100_80G": 80 << 10}[models[0]]
	}
	c.count, c.mig = fewestCards(catalog.MIG(models[0]), partitions), true
	r.notef(at, layoutNote)
	r.notef(at, "The source counts MIG partitions and not cards, so count is the fewest cards that have room for them. Raise it if cards are only partly cut.")
	return []cards{c}
}

func fewestCards(card *catalog.MIGCard, partitions map[string]int64) int64 {
	var compute, memory, fewest int64
	for name, count := range partitions {
		profile := card.Profile(name)
		compute, memory = compute+count*int64(profile.Compute), memory+count*int64(profile.Memory)
		fewest = max(fewest, divideUp(count, profile.Max))
	}
	return max(fewest, divideUp(compute, card.ComputeSlices), divideUp(memory, card.MemorySlices))
}

func divideUp(n int64, by int) int64 { return (n + int64(by) - 1) / int64(by) }

// fixedPartitions keeps each partition of a card of unknown geometry as a device.
func (r *reader) fixedPartitions(at place, c cards, partitions map[string]int64) []cards {
	r.notef(at, "The geometry of the cards behind these MIG partitions is not known, so each partition is a device with a fixed partition label.")
	var fixed []cards
	for _, profile := range slices.Sorted(maps.Keys(partitions)) {
		c.partition, c.count, c.likelyClass = profile, partitions[profile], api.GPU
		fixed = append(fixed, c)
	}
	return fixed
}
