package solve

import (
	"cmp"
	"slices"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Need is a device need as a number of equal pieces of cards, all from one bank.
// This file has what the solver knows of each [demand.DeviceKind].
type Need struct {
	Device demand.DeviceNeed

	pieces int
	// size is the size of one piece, in ten-thousandths. It is 0 for a share, whose size depends on its card.
	size int64
	// profile is the index of a MIG partition among the profiles of its model, or -1.
	profile int
	// mayTakeRun is set if the need is for several whole cards that may be Neuron chips.
	mayTakeRun bool
	// choices has a need for each of Device.Choices. The size is then the least of theirs, and [Need.on] gives the
	// one that applies to a bank.
	choices []*Need
	// served caches ServedBy, since matching a model may take a regular expression.
	served []servedKind
}

type servedKind struct {
	kind   unique.Handle[ledger.CardKind]
	served bool
}

// maxServedKinds bounds the cache of a need, which is searched in order. Real fleets have far fewer kinds.
const maxServedKinds = 64

// NewNeed converts a device need.
func NewNeed(d demand.DeviceNeed) *Need {
	n := &Need{Device: d, pieces: max(d.Count, 1), size: api.WholeCard, profile: -1}
	for _, device := range d.Choices {
		choice := NewNeed(device)
		n.choices = append(n.choices, choice)
		n.size = min(n.size, choice.size)
		n.mayTakeRun = n.mayTakeRun || choice.mayTakeRun
	}
	if n.choices != nil {
		return n
	}
	switch d.Kind {
	case demand.Cards:
		n.mayTakeRun = n.pieces > 1 && slices.Contains(d.Classes, api.Neuron)
	case demand.Fraction:
		n.size = d.Fraction
	case demand.Share:
		n.size = 0
	case demand.MIG:
		if geometry := catalog.MIG(d.Model.Name); geometry != nil && geometry.Profile(d.Partition) != nil {
			n.profile = ledger.ProfileIndex(geometry, d.Partition)
			n.size = int64(ledger.PartitionAt(geometry, n.profile, 0).Fraction)
		}
	}
	return n
}

// on is the choice that a bank serves, or the need itself if it has no such choice.
func (n *Need) on(b *ledger.Bank) *Need {
	for _, choice := range n.choices {
		if choice.ServedBy(b.Kind) {
			return choice
		}
	}
	return n
}

// Choices has a need for each of Device.Choices. Callers must not modify it.
func (n *Need) Choices() []*Need { return n.choices }

// eachChoice lists the need's choices, or the need itself if it has none.
func (n *Need) eachChoice() []*Need {
	if n.choices == nil {
		return []*Need{n}
	}
	return n.choices
}

// LeastCards is the least that one part takes of cards for the need, in ten-thousandths.
func (n *Need) LeastCards() int64 { return int64(n.pieces) * n.size }

// TakesWholeCards reports whether each piece is a whole card.
func (n *Need) TakesWholeCards() bool {
	kind := n.Device.Kind
	return kind == demand.Cards || kind == demand.Chips || kind == demand.Slice
}

// chargeDependsOnCard reports whether what the need counts against a quota depends on which cards it gets.
func (n *Need) chargeDependsOnCard() bool {
	hasStreamShare := n.Device.Kind == demand.Fraction && n.Device.Streams > 0
	return n.Device.Model.Name == "" || n.Device.Kind == demand.Share || hasStreamShare
}

// ServedBy reports whether cards of a kind can meet the need on one node.
func (n *Need) ServedBy(handle unique.Handle[ledger.CardKind]) bool {
	for _, known := range n.served {
		if known.kind == handle {
			return known.served
		}
	}
	kind := handle.Value()
	served := slices.ContainsFunc(n.eachChoice(), func(c *Need) bool { return c.suitsMode(kind) && c.SuitsModel(kind) })
	if len(n.served) < maxServedKinds {
		n.served = append(n.served, servedKind{handle, served})
	}
	return served
}

// SpannedBy reports whether a bank is one host's part of a TPU slice that meets the need.
func (n *Need) SpannedBy(b *ledger.Bank) bool {
	return b.Mode == ledger.ModeMultiHost && n.spans(b.Kind.Value())
}

func (n *Need) spans(kind ledger.CardKind) bool {
	isSlice := n.Device.Kind == demand.Slice && kind.Mode == ledger.ModeMultiHost
	return isSlice && kind.Partition == n.Device.Partition && n.SuitsModel(kind)
}

// CouldUse reports whether cards of a kind can meet the need, on one node or as a TPU slice of several.
func (n *Need) CouldUse(kind unique.Handle[ledger.CardKind]) bool {
	return n.ServedBy(kind) || n.spans(kind.Value())
}

// SuitsModel reports whether cards are of the right class and model, however they are divided.
func (n *Need) SuitsModel(kind ledger.CardKind) bool {
	if n.choices != nil {
		return slices.ContainsFunc(n.choices, func(choice *Need) bool { return choice.SuitsModel(kind) })
	}
	model := &n.Device.Model
	return slices.Contains(n.Device.Classes, kind.Class) && model.Matches(kind.Model) && model.AllowsMemory(kind.Memory)
}

func (n *Need) suitsMode(kind ledger.CardKind) bool {
	switch n.Device.Kind {
	case demand.MIG:
		return kind.Mode == ledger.ModeMIG && n.profile >= 0
	case demand.Share:
		return kind.Mode == ledger.ModeShares
	case demand.Chips:
		return kind.Mode == ledger.ModeChips
	case demand.Slice:
		return kind.Mode == ledger.ModeChips && kind.Partition == n.Device.Partition
	default:
		return kind.Mode == ledger.ModePlain && kind.Partition == n.Device.Partition
	}
}

// piecesOn is how many of the need's pieces one card has room for.
func (n *Need) piecesOn(c ledger.CardSpace, b *ledger.Bank) int64 {
	switch {
	case c.OutOfService || int64(c.Fraction) < n.size || int64(c.Streams) < n.Device.Streams:
		return 0
	case n.Device.Kind == demand.Fraction:
		return min(int64(c.Fraction)/n.size, quotient(int64(c.Streams), n.Device.Streams))
	case n.Device.Kind == demand.Share:
		return int64(c.Shares)
	case n.Device.Kind == demand.MIG:
		return n.partitionsOn(c, b.Geometry)
	default:
		return 1
	}
}

func (n *Need) partitionsOn(c ledger.CardSpace, geometry *catalog.MIGCard) int64 {
	profile := &geometry.Profiles[n.profile]
	open := 0
	for _, start := range profile.Starts {
		if c.Admits(ledger.PartitionAt(geometry, n.profile, start)) {
			open++
		}
	}
	return int64(min(open, profile.Max))
}

// supply counts the pieces that a bank has room for, and how many of them one part could
// get. A part's pieces must be on different cards, unless they are MIG partitions.
func (n *Need) supply(free *ledger.Free, b *ledger.Bank) (total, forOnePart int64) {
	for _, c := range free.Cards[b.First:b.End] {
		pieces := n.piecesOn(c, b)
		total += pieces
		forOnePart += min(pieces, 1)
	}
	if n.Device.Kind == demand.MIG {
		return total, total
	}
	return total, forOnePart
}

// copies is an upper bound on how many times the free space can meet the need.
func (n *Need) copies(node *ledger.Node, free *ledger.Free) int64 {
	var copies int64
	for i := range node.Banks {
		b := &node.Banks[i]
		if !n.ServedBy(b.Kind) {
			continue
		}
		if total, forOnePart := n.supplyOn(node, free, b); forOnePart >= int64(n.pieces) {
			copies += total / int64(n.pieces)
		}
	}
	return copies
}

// Asked is the size of the need: in ten-thousandths for a fraction, and otherwise in pieces.
func (n *Need) Asked() int64 {
	if n.Device.Kind == demand.Fraction {
		return n.size
	}
	return int64(n.pieces)
}

// Available is the largest need of this sort that a node or bundle can meet, in the unit
// of Asked. A host that has its part of a TPU slice free counts as meeting the whole need.
func (n *Need) Available(s *ledger.NodeState) int64 {
	var most int64
	for i := range s.Node.Banks {
		b := &s.Node.Banks[i]
		switch {
		case n.SpannedBy(b):
			if chips, _ := n.supply(&s.Free, b); chips == int64(b.Size()) {
				most = max(most, n.Asked())
			}
		case !n.ServedBy(b.Kind):
		case n.on(b).takesRunOf(b) && n.Device.Indices == nil:
			most = max(most, n.on(b).longestRun(s, b))
		case n.Device.Kind == demand.Fraction:
			for _, c := range s.Free.Cards[b.First:b.End] {
				if !c.OutOfService && int64(c.Streams) >= n.Device.Streams {
					most = max(most, int64(c.Fraction))
				}
			}
		default:
			_, forOnePart := n.supplyOn(s.Node, &s.Free, b)
			most = max(most, forOnePart)
		}
	}
	return most
}

// option is a piece that a need could take. Among the options of one need, the lowest rank is preferred.
type option struct {
	piece ledger.Piece
	rank  int64
}

// rankBy orders by one value and then by a card's free fraction, which fits in 16 bits.
func rankBy(first int64, c ledger.CardSpace) int64 { return first<<16 + int64(c.Fraction) }

// maxRankedLatency keeps ranks clear of the bonuses that [Preference] subtracts. It is about 12 days.
const maxRankedLatency = 1 << 40

// appendOptions appends each piece that the need could take from a bank.
//
// Whole cards rank by their stream budget, the smallest first, which cannot hurt any later
// part. A fraction prefers the card with the least latency if it asks for that, and then the
// fullest. A share prefers the emptiest card, and a partition the position that closes the fewest others.
func (n *Need) appendOptions(options []option, node *ledger.Node, free *ledger.Free, b *ledger.Bank) []option {
	for i := b.First; i < b.End; i++ {
		c := free.Cards[i]
		if n.piecesOn(c, b) == 0 {
			continue
		}
		takes := ledger.CardSpace{
			Fraction: int16(n.size),
			Streams:  int32(n.Device.Streams),
			Latency:  n.Device.LatencyMicros,
		}
		rank := int64(c.Streams)
		switch n.Device.Kind {
		case demand.MIG:
			options = n.appendPartitions(options, i, c, b.Geometry)
			continue
		case demand.Share:
			takes.Fraction = int16(api.WholeCard / node.Cards[i].Shares)
			takes.Shares = 1
			rank = -int64(c.Shares)
		case demand.Fraction:
			rank = rankBy(0, c)
			if n.Device.LatencyMicros > 0 {
				rank = rankBy(min(c.Latency, maxRankedLatency), c)
			}
		}
		options = append(options, option{ledger.Piece{Card: i, Takes: takes}, rank})
	}
	return options
}

func (n *Need) appendPartitions(options []option, card int, c ledger.CardSpace, geometry *catalog.MIGCard) []option {
	first := len(options)
	open := ledger.OpenPositions(geometry, c)
	for _, start := range slices.Backward(geometry.Profiles[n.profile].Starts) {
		takes := ledger.PartitionAt(geometry, n.profile, start)
		if !c.Admits(takes) {
			continue
		}
		closed := open - ledger.OpenPositions(geometry, c.Minus(takes))
		options = append(options, option{ledger.Piece{Card: card, Start: start, Takes: takes}, rankBy(closed, c)})
	}
	if n.pieces > 1 {
		// All options on one card get its best rank, so that it fills before another card is cut.
		onCard := options[first:]
		sortByRank(onCard)
		for i := range onCard {
			onCard[i].rank = onCard[0].rank
		}
	}
	return options
}

func sortByRank(options []option) {
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(a.rank, b.rank) })
}

// deviceHold converts a piece to the form that is stored.
func (n *Need) deviceHold(node *ledger.Node, p ledger.Piece) api.DeviceHold {
	card := node.Cards[p.Card]
	n = n.on(node.BankOf(p.Card))
	d := api.DeviceHold{
		Class:         card.Class,
		Index:         card.Index,
		Fraction:      int64(p.Takes.Fraction),
		Shared:        p.Takes.Shares > 0,
		Streams:       int64(p.Takes.Streams),
		LatencyMicros: p.Takes.Latency,
	}
	if n.Device.Kind == demand.MIG {
		d.Profile = n.Device.Partition
		d.Start = p.Start
	}
	return d
}
