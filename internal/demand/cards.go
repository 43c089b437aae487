package demand

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	// DefaultStreams is the stream budget of a card that declares none.
	DefaultStreams = 110
	maxStreams     = 1_000_000
	maxShares      = 1000
)

// Card is one accelerator, known by its instance, class and index.
//
// A card with MIG serves [MIG] needs only, and one with Shares serves [Share]
// needs only. A TPU chip serves [Chips] and [Slice]. Any other card serves
// [Cards] with the same Partition and, if it has none, [Fraction].
type Card struct {
	Class   api.Class
	Index   int
	Model   string
	UUID    string
	Drained bool
	MIG     bool
	Shares  int
	Streams int64
	// Partition is a TPU topology or a custom device's cut.
	Partition string
	// Slice names the TPU slice that the chip is part of, across hosts. Without
	// it, the chips of one Block are a single-host slice.
	Slice string
	// Block is the position of the device block that declared the card.
	Block int
}

// cardReader numbers the cards of one instance, block by block.
type cardReader struct {
	*checker
	counted map[api.Class]int
	// uncounted has the classes whose default indices are lost to an unknown or
	// invalid block. The empty class stands for all of them.
	uncounted map[api.Class]bool
	indices   map[api.Class]map[int]bool
	uuids     map[string]bool
}

func (c *checker) cards(at api.Path, blocks []api.Device) []Card {
	var total int64
	for _, block := range blocks {
		if count := ptr.Deref(block.Count, 1); count <= api.MaxDevices {
			total += max(count, 1)
		} else {
			total++ // reported on its own count
		}
	}
	if total > api.MaxDevices {
		c.failf(at, "Too many devices", "This instance has %s, and the limit is %d. Declare it as several instances.", spell.Count(total, "device"), api.MaxDevices)
		return nil
	}
	r := cardReader{c, map[api.Class]int{}, map[api.Class]bool{}, map[api.Class]map[int]bool{}, map[string]bool{}}
	var cards []Card
	for i, block := range blocks {
		cards = append(cards, r.block(at.Index(i), i, block)...)
	}
	return cards
}

func (r *cardReader) block(at api.Path, position int, d api.Device) []Card {
	count, counted := r.optionalBetween(at.Field("count"), "device count", d.Count, 1, 1, api.MaxDevices)
	class, identified := r.identify(at, "model", d.Model, d.Class)
	streams, _ := r.optionalBetween(at.Field("streams"), "number of streams", d.Streams, DefaultStreams, 0, maxStreams)
	shares, _ := r.optionalBetween(at.Field("shares"), "number of shares", d.Shares, 0, 1, maxShares)
	card := Card{
		Class: class, Model: d.Model, MIG: ptr.Deref(d.MIG, false), Shares: int(shares), Streams: streams, Block: position,
		Partition: r.optionalName(at.Field("partition"), "partition", d.Partition),
		Slice:     r.optionalName(at.Field("slice"), "slice name", d.Slice),
	}
	r.oneMode(at, card)
	if identified && r.modeSuitsModel(at, card, d.Class != nil) && counted && class == api.TPU {
		r.sliceSize(at, card, count)
	}

	counted = r.onePerCard(at, "indices", d.Indices == nil, len(d.Indices), count, counted)
	hasUUIDs := r.onePerCard(at, "uuids", d.UUIDs == nil, len(d.UUIDs), count, counted) && d.UUIDs != nil
	r.checkUUIDs(at.Field("uuids"), d.UUIDs)
	indices := r.number(at, class, d.Indices, int(count), counted)
	r.checkDrained(at.Field("drained_indices"), d.DrainedIndices, indices)

	cards := make([]Card, len(indices))
	for i, index := range indices {
		cards[i] = card
		cards[i].Index, cards[i].Drained = index, slices.Contains(d.DrainedIndices, int64(index))
		if hasUUIDs {
			cards[i].UUID = d.UUIDs[i]
		}
	}
	return cards
}

// onePerCard checks the length of a list, and reports whether it is known to be right.
func (r *cardReader) onePerCard(at api.Path, field string, omitted bool, length int, count int64, counted bool) bool {
	if counted && !omitted && int64(length) != count {
		r.failf(at.Field(field), "Wrong number of "+field, "%s lists %d, but count is %d. Give one for each card, or set count = %[2]d.", field, length, count)
		return false
	}
	return counted
}

func (r *cardReader) checkUUIDs(at api.Path, uuids []string) {
	for i, uuid := range uuids {
		if r.name(at.Index(i), "UUID", uuid) && r.uuids[strings.ToLower(uuid)] {
			r.failf(at.Index(i), "Duplicate UUID", "Another card of this instance has the UUID %s. Give each card its own.", spell.Quote(uuid))
		}
		r.uuids[strings.ToLower(uuid)] = true
	}
}

// number gives the indices of a block's cards, or nil if they cannot be told.
func (r *cardReader) number(at api.Path, class api.Class, given []int64, count int, counted bool) []int {
	first, settled := r.counted[class], counted
	r.counted[class] += count
	var indices []int
	if given == nil {
		settled = settled && class != "" && !r.uncounted[class] && !r.uncounted[""] && r.known(at.Field("indices"))
		for i := 0; settled && i < count; i++ {
			settled = r.take(at.Field("model"), class, first+i)
			indices = append(indices, first+i)
		}
	}
	for i, index := range given {
		indexAt := at.Field("indices").Index(i)
		valid := r.known(indexAt) && r.between(indexAt, "card index", index, 0, api.MaxIndex) && r.take(indexAt, class, int(index))
		settled = settled && valid
		indices = append(indices, int(index))
	}
	if !counted || class == "" {
		r.uncounted[class] = true
	}
	if !settled {
		return nil
	}
	return indices
}

func (r *cardReader) take(at api.Path, class api.Class, index int) bool {
	if class == "" {
		return true
	}
	if r.indices[class][index] {
		r.failf(at, "Duplicate card index", "Two %s cards of this instance have the index %d. Without indices, cards are counted from 0 "+
			"through the blocks of one class; set indices so that each has its own.", class, index)
		return false
	}
	if r.indices[class] == nil {
		r.indices[class] = map[int]bool{}
	}
	r.indices[class][index] = true
	return true
}

func (r *cardReader) checkDrained(at api.Path, drained []int64, indices []int) {
	if !r.fewEnough(at, "drained card", len(drained)) {
		return
	}
	for i, index := range drained {
		if !r.between(at.Index(i), "card index", index, 0, api.MaxIndex) || indices == nil || slices.Contains(indices, int(index)) {
			continue
		}
		choices := make([]string, len(indices))
		for j, choice := range indices {
			choices[j] = strconv.Itoa(choice)
		}
		r.failf(at.Index(i), "Unknown card index", "This block has no card with the index %d. Its cards are %s.", index, spell.AndMore(choices, 16))
	}
}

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
	before := len(c.problems)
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
	return len(c.problems) == before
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
		c.failf(at.Field("partition"), summary, "A slice of %s has %s, and this block has %d. Set count = %d if they are all on this host, "+
			"or give each host of the slice the same slice name.", card.Partition, spell.Count(chips, "chip"), count, chips)
	}
}
