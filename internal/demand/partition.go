package demand

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// partition checks that a model can have a partition: a TPU topology, a MIG profile or a name of the user's own.
func (c *checker) partition(at api.Path, class api.Class, model, partition string, source ruleSource) {
	accelerator, inCatalog := catalog.Lookup(model)
	_, shared := shareOf(model)
	switch {
	case shared:
		detail := spell.Quote(model) + " is a time-sliced share, which has no partitions."
		c.fail(at, "Unknown partition", detail, removeField(at))
	case isCustom(model, source):
		if class == api.TPU {
			c.topology(at, "", partition, source) // An unknown model may have any topology.
		}
	case class == api.TPU:
		c.topology(at, model, partition, source)
	case supportsMIG(class, model):
		c.migProfile(at, model, partition, source)
	case class == api.GPU && inCatalog && accelerator.Class == api.GPU:
		detail := fmt.Sprintf("%s has no partitions, because it lacks MIG. The cards that have MIG are %s.",
			model, spell.And(catalog.MIGModels()))
		c.fail(at, "Unknown MIG partition", detail, removeField(at))
	case source == fromCatalog:
		detail := fmt.Sprintf("The catalog has no partitions of %s, though your inventory may declare some.", model)
		c.fail(at, "Unknown partition", detail, removeField(at), setClass(at.Parent(), class))
	}
}

// migProfile checks the partition of a model that has MIG.
func (c *checker) migProfile(at api.Path, model, profile string, source ruleSource) {
	const summary = "Unknown MIG partition"
	card := catalog.MIG(model)
	choices := card.ProfileNames()
	if source == fromCatalog {
		accelerator, _ := catalog.Lookup(model)
		choices = accelerator.Partitions
	}
	if slices.Contains(choices, profile) {
		return
	}

	hardwareHasIt := card.Profile(profile) != nil
	useHardware := setClass(at.Parent(), api.GPU)
	switch {
	case hardwareHasIt && len(choices) == 0:
		detail := fmt.Sprintf("The catalog has no partitions of %s, though its hardware has %q.", model, profile)
		c.fail(at, summary, detail, useHardware)
	case hardwareHasIt:
		detail := fmt.Sprintf("The catalog has no partition %q of %s, though its hardware does. The catalog has %s.",
			profile, model, spell.And(choices))
		c.fail(at, summary, detail, useHardware)
	case len(choices) == 0:
		detail := fmt.Sprintf("%s Choose %s, which its hardware has but the catalog does not.",
			noSuchProfile(model, profile), spell.Or(card.ProfileNames()))
		c.fail(at, summary, detail, useHardware)
	default:
		c.failf(at, summary, "%s Choose %s.", noSuchProfile(model, profile), spell.Or(choices))
	}
}

// noSuchProfile says that a model lacks a MIG profile and, where it can tell, what the mistake was.
func noSuchProfile(model, profile string) string {
	lacks := model + " has no partition " + spell.Quote(profile)
	if lower := strings.ToLower(profile); catalog.MIG(model).Profile(lower) != nil {
		return fmt.Sprintf("%s; it is spelled %q.", lacks, lower)
	}
	var owners []string
	for _, other := range catalog.MIGModels() {
		if catalog.MIG(other).Profile(profile) != nil {
			owners = append(owners, other)
		}
	}
	if len(owners) > 0 {
		return lacks + "; that one belongs to " + spell.And(owners) + "."
	}
	return lacks + "."
}

// topology checks the partition of a TPU.
func (c *checker) topology(at api.Path, model, topology string, source ruleSource) {
	const summary = "Unknown TPU topology"
	accelerator, _ := catalog.Lookup(model)
	chips, _ := catalog.Chips(topology)
	exists := catalog.HasTopology(model, topology)
	switch {
	case !exists && accelerator.Class == api.TPU:
		c.failf(at, summary,
			"%s has no topology %s. Choose %s.", model, spell.Quote(topology), spell.Or(accelerator.Partitions))
	case !exists:
		c.failf(at, summary,
			`%s is not a topology. Write two or three dimensions, such as "2x4" or "2x2x4".`, spell.Quote(topology))
	case source == fromCatalog && !slices.Contains(accelerator.Partitions, topology):
		detail := fmt.Sprintf("The catalog has no topology %q of %s, though its hardware does. The catalog has %s.",
			topology, model, spell.And(accelerator.Partitions))
		c.fail(at, summary, detail, setClass(at.Parent(), api.TPU))
	case hostsOf(chips) > api.MaxParts:
		c.failf(at, "Too many parts",
			"A slice of %s has %s, and the limit is %s parts in a claim. Choose a smaller topology.",
			topology, spell.Count(hostsOf(chips), "host"), spell.Int(api.MaxParts))
	}
}

// hostsOf is the usual number of hosts in a TPU slice of that many chips.
func hostsOf(chips int64) int64 { return (chips + catalog.ChipsPerHost - 1) / catalog.ChipsPerHost }
