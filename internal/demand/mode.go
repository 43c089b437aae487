package demand

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// oneMode checks that a block picks at most one way of dividing its cards.
func (c *checker) oneMode(at api.Path, card Card) {
	const summary = "Conflicting device modes"
	const fix = "Keep one, or declare the cards as two devices."
	if card.MIG && card.Shares > 0 {
		c.failf(at.Field("shares"), summary, "A card serves MIG partitions or shares, not both. %s", fix)
	}
	if card.Partition != "" && (card.MIG || card.Shares > 0) {
		c.failf(at.Field("partition"), summary,
			"A fixed partition excludes mig and shares, where each request names its own piece. %s", fix)
	}
}

// modeSuitsModel checks the way in which a block divides its cards against what is known of their hardware.
// It reports whether the two agree.
func (c *checker) modeSuitsModel(at api.Path, card Card, source ruleSource) bool {
	if model, shared := shareOf(card.Model); shared {
		modelAt := at.Field("model")
		detail := spell.Quote(card.Model) + " is what a request asks for."
		c.fail(modelAt, "Share used as a model", detail, api.Hint{
			ID:    api.HintDeclareShares,
			Field: modelAt,
			Value: model,
		})
		return false
	}

	before := c.failures
	if card.MIG && !supportsMIG(card.Class, card.Model) {
		c.failf(at.Field("mig"), "Card without MIG",
			"No MIG geometry is known for %s. Remove mig, or name one of the GPU models %s.",
			spell.Quote(card.Model), spell.Or(catalog.MIGModels()))
	}
	if card.Shares > 0 && card.Class == api.TPU {
		sharesAt := at.Field("shares")
		c.fail(sharesAt, "Shares of a TPU", "TPU chips are granted whole.", removeField(sharesAt))
	}
	if card.Slice != "" && card.Class != api.TPU {
		sliceAt := at.Field("slice")
		colocate := api.Hint{ID: api.HintColocate}
		c.fail(sliceAt, "Slice without a TPU", "Only TPU hosts form slices.", removeField(sliceAt), colocate)
	}
	if card.Partition != "" && !card.MIG {
		c.fixedPartition(at.Field("partition"), card, source)
	}
	return c.failures == before
}

// fixedPartition checks the partition that a block declares for its cards.
func (c *checker) fixedPartition(at api.Path, card Card, source ruleSource) {
	if supportsMIG(card.Class, card.Model) && !isCustom(card.Model, source) {
		detail := fmt.Sprintf("dibs picks the MIG partitions of %s as requests name them.", card.Model)
		c.fail(at, "Fixed partition on a MIG card", detail, api.Hint{ID: api.HintDeclareMIG, Field: at})
		return
	}
	if card.Class == api.TPU {
		// Inventory describes real hardware, so it may have a topology that the catalog does not offer.
		source = fromHardware
	}
	c.partition(at, card.Class, card.Model, card.Partition, source)
}

// sliceSize checks that a block of TPU chips can be, or be part of, its slice.
func (c *checker) sliceSize(at api.Path, card Card, count int64) {
	const summary = "Chips do not match the topology"
	chips, hasTopology := catalog.Chips(card.Partition)
	switch {
	case !c.known(at.Field("partition")):
		// Every check below needs the topology.
	case !hasTopology && card.Slice != "":
		c.failf(at.Field("slice"), "Slice without a topology",
			`A slice needs its shape. Set partition to the topology of the whole slice, such as "2x2x2".`)
	case !hasTopology:
		// Chips without a topology are a single-host slice of any size.
	case chips%count != 0:
		c.failf(at.Field("count"), summary,
			"A slice of %s has %s, which hosts of %d cannot make up. Set count to the chips on this host.",
			card.Partition, spell.Count(chips, "chip"), count)
	case count < chips && card.Slice == "" && c.known(at.Field("slice")):
		c.failf(at.Field("partition"), summary,
			"A slice of %s has %s, and this device has %d. "+
				"Give each host of the slice the same slice name, or raise count if all its chips are on this host.",
			card.Partition, spell.Count(chips, "chip"), count)
	}
}
