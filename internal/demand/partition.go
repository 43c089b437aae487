package demand

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// partition checks the partition of a request: against the catalog's short list
// if catalogOnly, else against whatever is known of the hardware.
func (c *checker) partition(at api.Path, class api.Class, name, partition string, catalogOnly bool) {
	known, inCatalog := catalog.Lookup(name)
	_, shared := shareOf(name)
	switch {
	case shared:
		c.failf(at, "Unknown partition", "%s is a time-sliced share, which has no partitions. Remove partition.", spell.Quote(name))
	case class == api.TPU:
		c.topology(at, name, partition, catalogOnly)
	case class == api.GPU && catalog.MIG(name) != nil:
		c.migProfile(at, name, partition, catalogOnly)
	case class == api.GPU && inCatalog && known.Class == api.GPU:
		c.failf(at, "Unknown MIG partition", "%s has no partitions, because it lacks MIG. Remove partition, or choose a card that has it: %s.",
			name, spell.Or(catalog.MIGModels()))
	case catalogOnly:
		c.failf(at, "Unknown partition", "The catalog has no partitions of %s. Remove partition or, for a cut that your inventory declares, also set class = %q.",
			name, class)
	}
}

func (c *checker) migProfile(at api.Path, model, profile string, catalogOnly bool) {
	const summary = "Unknown MIG partition"
	card := catalog.MIG(model)
	choices := card.ProfileNames()
	if known, _ := catalog.Lookup(model); catalogOnly {
		choices = known.Partitions
	}
	switch {
	case slices.Contains(choices, profile):
	case card.Profile(profile) != nil && len(choices) == 0:
		c.failf(at, summary, `The catalog has no partitions of %s, though its hardware has %q. Also set class = "GPU" to ask for it.`, model, profile)
	case card.Profile(profile) != nil:
		c.failf(at, summary, `The catalog has no partition %q of %s, though its hardware does. Also set class = "GPU" to ask for it, or choose %s.`,
			profile, model, spell.Or(choices))
	case len(choices) == 0:
		c.failf(at, summary, `%s has no partition %s%s Set class = "GPU" and choose %s.`,
			model, spell.Quote(profile), profileHint(card, profile), spell.Or(card.ProfileNames()))
	default:
		c.failf(at, summary, "%s has no partition %s%s Choose %s.", model, spell.Quote(profile), profileHint(card, profile), spell.Or(choices))
	}
}

// profileHint ends a sentence about a profile that the card lacks.
func profileHint(card *catalog.MIGCard, profile string) string {
	if lower := strings.ToLower(profile); card.Profile(lower) != nil {
		return fmt.Sprintf("; it is spelled %q.", lower)
	}
	owners := slices.DeleteFunc(catalog.MIGModels(), func(model string) bool { return catalog.MIG(model).Profile(profile) == nil })
	if len(owners) > 0 {
		return "; that one belongs to " + spell.And(owners) + "."
	}
	return "."
}

func (c *checker) topology(at api.Path, model, topology string, catalogOnly bool) {
	const summary = "Unknown TPU topology"
	known, _ := catalog.Lookup(model)
	chips, _ := catalog.Chips(topology)
	switch exists := catalog.HasTopology(model, topology); {
	case !exists && known.Class == api.TPU:
		c.failf(at, summary, "%s has no topology %s. Choose %s.", model, spell.Quote(topology), spell.Or(known.Partitions))
	case !exists:
		c.failf(at, summary, `%s is not a topology. Write two or three dimensions, such as "2x4" or "2x2x4".`, spell.Quote(topology))
	case catalogOnly && !slices.Contains(known.Partitions, topology):
		c.failf(at, summary, `The catalog has no topology %q of %s, though its hardware does. Also set class = "TPU" to ask for it, or choose %s.`,
			topology, model, spell.Or(known.Partitions))
	case hostsOf(chips) > api.MaxParts:
		c.failf(at, "Too many parts", "A slice of %s has %s, and the limit is %s parts in a claim. Choose a smaller topology.",
			topology, spell.Count(hostsOf(chips), "host"), spell.Int(api.MaxParts))
	}
}

// hostsOf is the usual number of hosts in a TPU slice of that many chips.
func hostsOf(chips int64) int64 { return (chips + catalog.ChipsPerHost - 1) / catalog.ChipsPerHost }
