package demand

import (
	"fmt"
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
	// These limits are far above what any hardware offers. They keep sums of streams and shares from overflowing.
	maxStreams = 1_000_000
	maxShares  = 1000
)

// Card is one accelerator or one seat, known by its instance, class and index.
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
	// DeclaredMemory is in bytes, and 0 unless the instance states it. See [Card.Memory].
	DeclaredMemory int64
	// Partition is a TPU topology or the name of a custom device's fixed partition.
	Partition string
	// Slice names the TPU slice that the chip is part of, across hosts. Without
	// it, the chips of one Block are a single-host slice.
	Slice string
	// Block is the position, in the instance's list of devices, of the one that declared the card.
	Block int
}

// cardReader reads the device blocks of one instance in order, and numbers their cards.
type cardReader struct {
	*checker
	// nextIndex is the index that the next card of each class gets by default.
	nextIndex map[api.Class]int
	// unnumbered has the classes whose default indices cannot be worked out, because the count of an earlier block is
	// unknown or invalid. The empty class stands for a block whose class is in doubt, and so for every class.
	unnumbered   map[api.Class]bool
	takenIndices map[cardKey]bool
	takenUUIDs   map[string]bool // in lower case
	// memoryOf has the memory of each model that has been read.
	memoryOf map[modelKey]int64
}

type modelKey struct {
	class api.Class
	model string
}

type cardKey struct {
	class api.Class
	index int
}

// cards reads the devices of an instance.
func (c *checker) cards(at api.Path, blocks []api.Device) []Card {
	if total := countCards(blocks); total > api.MaxDevices {
		c.failf(at, "Too many devices",
			"This instance has %s, and the limit is %d. Declare it as several instances.",
			spell.Count(total, "device"), api.MaxDevices)
		return nil
	}
	r := cardReader{
		checker:      c,
		nextIndex:    map[api.Class]int{},
		unnumbered:   map[api.Class]bool{},
		takenIndices: map[cardKey]bool{},
		takenUUIDs:   map[string]bool{},
		memoryOf:     map[modelKey]int64{},
	}
	var cards []Card
	for i, block := range blocks {
		cards = append(cards, r.block(at.Index(i), i, block)...)
	}
	// A block with a problem may list more indices than its count says.
	return cards[:min(len(cards), api.MaxDevices)]
}

// countCards adds up the counts of the blocks. A count that is out of range has its own problem, and adds 1.
func countCards(blocks []api.Device) int64 {
	var total int64
	for _, block := range blocks {
		count := ptr.Deref(block.Count, 1)
		if count < 1 || count > api.MaxDevices {
			count = 1
		}
		total += count
	}
	return total
}

// block reads one device block, and returns its cards if it can identify and number them.
func (r *cardReader) block(at api.Path, position int, d api.Device) []Card {
	if DeclaresSeats(d) && !r.seatCount(at.Field("count"), d.Count) {
		r.unnumbered[api.Custom] = true
		return nil
	}
	count, countKnown := r.optionalBetween(at.Field("count"), "device count", d.Count, 1, 1, api.MaxDevices)
	template, valid := r.template(at, position, d)
	if valid && countKnown && template.Class == api.TPU {
		r.sliceSize(at, template, count)
	}
	if !r.listsWithinLimit(at, d) {
		r.unnumbered[template.Class] = true
		return nil
	}

	if countKnown && d.Indices != nil {
		countKnown = r.onePerCard(at, "indices", len(d.Indices), count)
	}
	hasUUIDs := false
	if countKnown && d.UUIDs != nil {
		hasUUIDs = r.onePerCard(at, "uuids", len(d.UUIDs), count)
	}
	r.checkUUIDs(at.Field("uuids"), d.UUIDs)

	if !countKnown || template.Class == "" {
		r.unnumbered[template.Class] = true
	}
	indices := r.indices(at.Field("indices"), template.Class, d.Indices, int(count))
	r.checkDrained(at.Field("drained_indices"), d.DrainedIndices, indices)
	if template.Class == "" {
		return nil
	}

	var cards []Card
	for i, index := range indices {
		card := template
		card.Index = index
		card.Drained = slices.Contains(d.DrainedIndices, int64(index))
		if hasUUIDs {
			card.UUID = d.UUIDs[i]
		}
		cards = append(cards, card)
	}
	return cards
}

// template reads what all the cards of a block have in common. It reports whether their model is known and can be
// used in the way that the block says.
func (r *cardReader) template(at api.Path, position int, d api.Device) (Card, bool) {
	class, identified := r.identify(at, at.Field("model"), "device model", d.Model, d.Class)
	if class == api.Custom {
		r.seatBlock(at, d)
		return Card{Class: class, Model: d.Model, Block: position}, identified
	}
	streams, _ := r.optionalBetween(at.Field("streams"), "number of streams", d.Streams, DefaultStreams, 0, maxStreams)
	shares, _ := r.optionalBetween(at.Field("shares"), "number of shares", d.Shares, 0, 1, maxShares)
	card := Card{
		Class:     class,
		Model:     d.Model,
		MIG:       ptr.Deref(d.MIG, false),
		Shares:    int(shares),
		Streams:   streams,
		Partition: r.optionalName(at.Field("partition"), "partition", d.Partition),
		Slice:     r.optionalName(at.Field("slice"), "slice name", d.Slice),
		Block:     position,
	}
	card.DeclaredMemory = r.declaredMemory(at.Field("memory"), card, d.Memory)
	r.oneMode(at, card)
	valid := identified && r.modeSuitsModel(at, card, sourceOf(d.Class))

	// Even after a problem, a card with MIG must have a geometry that the scheduler can look up.
	card.MIG = card.MIG && supportsMIG(card.Class, card.Model)
	return card, valid
}

func (r *cardReader) listsWithinLimit(at api.Path, d api.Device) bool {
	before := r.failures
	r.fewEnough(at.Field("indices"), "indices", len(d.Indices), api.MaxDevices)
	r.fewEnough(at.Field("uuids"), "UUIDs", len(d.UUIDs), api.MaxDevices)
	r.fewEnough(at.Field("drained_indices"), "drained indices", len(d.DrainedIndices), api.MaxDevices)
	return r.failures == before
}

// onePerCard checks that a list of a block has one element for each card, and reports whether it has.
func (r *cardReader) onePerCard(at api.Path, field string, length int, count int64) bool {
	if int64(length) == count {
		return true
	}
	listAt := at.Field(field)
	summary := "Wrong number of " + field
	detail := fmt.Sprintf("This list has %s, but the device has %s.",
		spell.Count(length, "element"), spell.Count(count, "card"))
	if length == 0 {
		r.failf(listAt, summary, "%s Give one for each card, or remove %s.", detail, field)
	} else {
		r.fail(listAt, summary, detail, api.Hint{ID: api.HintListEachCard, Field: listAt, Value: strconv.Itoa(length)})
	}
	return false
}

func (r *cardReader) checkUUIDs(at api.Path, uuids []string) {
	for i, uuid := range uuids {
		lower := strings.ToLower(uuid)
		valid := r.name(at.Index(i), "UUID", uuid)
		if valid && r.takenUUIDs[lower] {
			r.failf(at.Index(i), "Duplicate UUID",
				"Another card of this instance has the UUID %s. Give each card its own.", spell.Quote(uuid))
		}
		r.takenUUIDs[lower] = true
	}
}

// indices returns the indices of a block's cards: those that it lists, or else the next ones of its class.
// It returns nil if they are invalid or cannot be worked out.
func (r *cardReader) indices(at api.Path, class api.Class, listed []int64, count int) []int {
	first := r.nextIndex[class]
	r.nextIndex[class] += count
	if listed != nil {
		return r.takeListed(at, class, listed)
	}
	if r.unnumbered[class] || r.unnumbered[""] || !r.known(at) {
		return nil
	}
	indices := make([]int, count)
	for i := range indices {
		indices[i] = first + i
		if !r.takeIndex(at, class, indices[i]) {
			return nil
		}
	}
	return indices
}

// takeListed checks every index of a list, and returns them only if all are known, valid and unused.
func (r *cardReader) takeListed(at api.Path, class api.Class, listed []int64) []int {
	var indices []int
	for i, index := range listed {
		indexAt := at.Index(i)
		if !r.known(indexAt) || !r.between(indexAt, "card index", index, 0, api.MaxIndex) {
			continue
		}
		if r.takeIndex(indexAt, class, int(index)) {
			indices = append(indices, int(index))
		}
	}
	if len(indices) < len(listed) {
		return nil
	}
	return indices
}

// takeIndex marks an index as used, and reports whether it was unused. Without a class there is nothing to compare.
func (r *cardReader) takeIndex(at api.Path, class api.Class, index int) bool {
	if class == "" {
		return true
	}
	key := cardKey{class, index}
	if r.takenIndices[key] {
		r.failf(at, "Duplicate card index",
			"Two %s cards of this instance have the index %d. "+
				"Without indices, cards are counted from 0 through the devices of one class. "+
				"Set indices so that each has its own.",
			class, index)
		return false
	}
	r.takenIndices[key] = true
	return true
}

// checkDrained checks that each drained index is among the indices of its block, unless those are nil.
func (r *cardReader) checkDrained(at api.Path, drained []int64, indices []int) {
	for i, index := range drained {
		valid := r.between(at.Index(i), "card index", index, 0, api.MaxIndex)
		if !valid || indices == nil || slices.Contains(indices, int(index)) {
			continue
		}
		const mostShown = 16
		r.failf(at.Index(i), "Unknown card index",
			"This device has no card with the index %d. List only its own: %s.",
			index, spell.AndMore(decimals(indices), mostShown))
	}
}

// decimals writes each number as text.
func decimals(numbers []int) []string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.Itoa(number)
	}
	return texts
}
