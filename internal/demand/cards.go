package demand

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	// DefaultStreams is the stream budget of a card that declares none.
	DefaultStreams = api.DefaultStreams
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
	taken     map[cardKey]bool
	uuids     map[string]bool
}

type cardKey struct {
	class api.Class
	index int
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
	r := cardReader{checker: c, counted: map[api.Class]int{}, uncounted: map[api.Class]bool{}, taken: map[cardKey]bool{}, uuids: map[string]bool{}}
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

	if !r.listsFewEnough(at, d) {
		r.uncounted[class] = true
		return nil
	}
	counted = r.onePerCard(at, "indices", d.Indices == nil, len(d.Indices), count, counted)
	hasUUIDs := r.onePerCard(at, "uuids", d.UUIDs == nil, len(d.UUIDs), count, counted) && d.UUIDs != nil
	r.checkUUIDs(at.Field("uuids"), d.UUIDs)
	indices := r.number(at.Field("indices"), class, d.Indices, int(count), counted)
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

func (r *cardReader) listsFewEnough(at api.Path, d api.Device) bool {
	before := r.failures
	r.fewEnough(at.Field("indices"), "indices", len(d.Indices), api.MaxDevices)
	r.fewEnough(at.Field("uuids"), "UUIDs", len(d.UUIDs), api.MaxDevices)
	r.fewEnough(at.Field("drained_indices"), "drained indices", len(d.DrainedIndices), api.MaxDevices)
	return r.failures == before
}

// onePerCard checks the length of a list, and reports whether it is known to be right.
func (r *cardReader) onePerCard(at api.Path, field string, omitted bool, length int, count int64, counted bool) bool {
	if !counted || omitted || int64(length) == count {
		return counted
	}
	alternative := "set count = " + strconv.Itoa(length)
	if length == 0 {
		alternative = "remove " + field
	}
	r.failf(at.Field(field), "Wrong number of "+field, "This list has %s, but the block has %s. Give one for each card, or %s.",
		spell.Count(length, "element"), spell.Count(count, "card"), alternative)
	return false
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
	first := r.counted[class]
	r.counted[class] += count
	if !counted || class == "" {
		r.uncounted[class] = true
	}
	if given != nil {
		return r.takeGiven(at, class, given)
	}
	if r.uncounted[class] || r.uncounted[""] || !r.known(at) {
		return nil
	}
	indices := make([]int, count)
	for i := range indices {
		indices[i] = first + i
		if !r.take(at, class, indices[i]) {
			return nil
		}
	}
	return indices
}

func (r *cardReader) takeGiven(at api.Path, class api.Class, given []int64) []int {
	var indices []int
	for i, index := range given {
		if indexAt := at.Index(i); r.known(indexAt) && r.between(indexAt, "card index", index, 0, api.MaxIndex) && r.take(indexAt, class, int(index)) {
			indices = append(indices, int(index))
		}
	}
	if len(indices) < len(given) {
		return nil
	}
	return indices
}

func (r *cardReader) take(at api.Path, class api.Class, index int) bool {
	if class == "" {
		return true
	}
	key := cardKey{class, index}
	if r.taken[key] {
		r.failf(at, "Duplicate card index", "Two %s cards of this instance have the index %d. Without indices, cards are counted from 0 "+
			"through the blocks of one class. Set indices so that each has its own.", class, index)
		return false
	}
	r.taken[key] = true
	return true
}

func (r *cardReader) checkDrained(at api.Path, drained []int64, indices []int) {
	for i, index := range drained {
		if !r.between(at.Index(i), "card index", index, 0, api.MaxIndex) || indices == nil || slices.Contains(indices, int(index)) {
			continue
		}
		choices := make([]string, len(indices))
		for j, choice := range indices {
			choices[j] = strconv.Itoa(choice)
		}
		r.failf(at.Index(i), "Unknown card index", "This block has no card with the index %d. List only its own: %s.", index, spell.AndMore(choices, 16))
	}
}
