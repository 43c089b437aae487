package demand

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// oneMode checks that a block picks at most one way of dividing its cards.
func (c *checker) oneMode(at api.Path, card Card) {
	const summary = "Conflicting device modes"
	const fix = "Keep one, or declare the cards in two blocks."
	if card.MIG && card.Shares > 0 {
		c.failf(at.Field("shares"), summary, "A card serves MIG partitions or shares, not both. %s", fix)
	}
	if card.Partition != "" && (card.MIG || card.Shares > 0) {
		c.failf(at.Field("partition"), summary, "A fixed partition excludes mig and shares, where each request names its own piece. %s", fix)
	}
}

// modeSuitsModel checks a block's mode against what is known of its hardware.
func (c *checker) modeSuitsModel(at api.Path, card Card, custom bool) bool {
	before := c.failures
	hasMIG := card.Class == api.GPU && catalog.MIG(card.Model) != nil
	if model, shared := shareOf(card.Model); shared {
		c.failf(at.Field("model"), "Share used as a model", "%s is what a request asks for. Declare the card itself: model = %s with shares = 4, say.",
			spell.Quote(card.Model), spell.Quote(model))
		return false
	}
	if card.MIG && !hasMIG {
		c.failf(at.Field("mig"), "Card without MIG", "No MIG geometry is known for %s. Remove mig, or name one of the GPU models %s.",
			spell.Quote(card.Model), spell.Or(catalog.MIGModels()))
	}
	if card.Shares > 0 && card.Class == api.TPU {
		c.failf(at.Field("shares"), "Shares of a TPU", "TPU chips are granted whole. Remove shares.")
	}
	if card.Slice != "" && card.Class != api.TPU {
		c.failf(at.Field("slice"), "Slice without a TPU", "Only TPU hosts form slices. Remove slice; colocate_by keeps other instances together.")
	}
	switch partitionAt := at.Field("partition"); {
	case card.Partition == "" || card.MIG:
	case hasMIG:
		c.failf(partitionAt, "Fixed partition on a MIG card", "dibs picks the MIG partitions of %s as requests name them. Replace partition with mig = true.", card.Model)
	default:
		c.partition(partitionAt, card.Class, card.Model, card.Partition, !custom && card.Class != api.TPU)
	}
	return c.failures == before
}

// sliceSize checks that a block of TPU chips can be, or be part of, its slice.
func (c *checker) sliceSize(at api.Path, card Card, count int64) {
	const summary = "Chips do not match the topology"
	chips, hasTopology := catalog.Chips(card.Partition)
	switch {
	case !c.known(at.Field("partition")):
	case !hasTopology && card.Slice != "":
		c.failf(at.Field("slice"), "Slice without a topology", `A slice needs its shape. Set partition to the topology of the whole slice, such as "2x2x2".`)
	case !hasTopology:
	case chips%count != 0:
		c.failf(at.Field("count"), summary, "A slice of %s has %s, which hosts of %d cannot make up. Set count to the chips on this host.",
			card.Partition, spell.Count(chips, "chip"), count)
	case count < chips && card.Slice == "" && c.known(at.Field("slice")):
		c.failf(at.Field("partition"), summary, "A slice of %s has %s, and this block has %d. Give each host of the slice the same slice name, "+
			"or raise count if all its chips are on this host.", card.Partition, spell.Count(chips, "chip"), count)
	}
}
