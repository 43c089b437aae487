package verify

import (
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// partsAreMet checks that each part gets exactly what it asks for, on an instance that it selects.
func (c *checker) partsAreMet() error {
	parts := c.request.Demand.Parts
	byPart := slices.Collect(ledger.Runs(c.holds, samePart))
	if len(byPart) != len(parts) {
		return fmt.Errorf("%d parts have holds, of %d", len(byPart), len(parts))
	}
	oldSelectors := map[api.PartKey]demand.Selector{}
	for _, p := range c.request.Before.Parts {
		oldSelectors[p.Key] = p.Selector
	}
	var filter *ledger.Filter
	for i, p := range parts {
		if i == 0 || !p.Selector.Equal(parts[i-1].Selector) {
			filter = ledger.NewFilter(p.Selector)
		}
		// A part may stay on an instance that has stopped matching, while its selector is unchanged.
		hadSameSelector := func(old *api.Hold) bool { return oldSelectors[old.Part].Equal(p.Selector) }
		for _, h := range byPart[i] {
			stays := slices.ContainsFunc(c.old[h.Instance], hadSameSelector)
			selected := stays || filter.Matches(c.node(h.Instance))
			if h.Part != p.Key || !selected || !c.hasAmounts(p, h) {
				return fmt.Errorf("part %d does not get what it asks for on %q", i, h.Instance)
			}
		}
		if !p.Whole && !c.hasDevices(p, byPart[i]) {
			return fmt.Errorf("part %d does not get the devices that it asks for", i)
		}
	}
	return nil
}

func (c *checker) hasAmounts(p demand.Part, h api.Hold) bool {
	if p.Whole {
		return h.Whole && c.listsWholeInstance(h)
	}
	return !h.Whole &&
		h.CPUMillis == p.CPUMillis &&
		len(h.Cores) == p.ExclusiveCores() &&
		h.MemoryBytes == p.MemoryBytes &&
		h.DiskBytes == p.DiskBytes &&
		(p.Bundle == demand.AnyBundle || p.Bundle == h.Bundle)
}

// listsWholeInstance excuses a claim that already holds the instance whole, which may have grown since.
func (c *checker) listsWholeInstance(h api.Hold) bool {
	if slices.ContainsFunc(c.old[h.Instance], func(old *api.Hold) bool { return old.Whole }) {
		return true
	}
	instance := &c.node(h.Instance).Instance
	return len(h.Cores) == len(instance.Cores) &&
		len(h.Devices) == len(instance.Cards) &&
		h.MemoryBytes == instance.MemoryBytes &&
		h.DiskBytes == instance.DiskBytes
}

// heldCard is a card, with what one hold has of it.
type heldCard struct {
	card *demand.Card
	hold api.DeviceHold
}

// hasDevices checks the cards of a part's holds, which must come in the order of its needs.
func (c *checker) hasDevices(p demand.Part, holds []api.Hold) bool {
	var cards []heldCard
	for _, h := range holds {
		node := c.node(h.Instance)
		for _, d := range h.Devices {
			cards = append(cards, heldCard{node.Card(d), d})
		}
	}
	if len(holds) > 1 {
		wantsSlice := len(p.Devices) == 1 && p.Devices[0].Kind == demand.Slice
		if !wantsSlice || len(cards) == 0 || cards[0].card.Slice == "" {
			return false
		}
	}
	onHost := c.node(holds[0].Instance).Instance.Cards
	for _, need := range p.Devices {
		count := max(need.Count, 1)
		if len(cards) < count || !meetsNeed(need, cards[:count], onHost) {
			return false
		}
		cards = cards[count:]
	}
	return len(cards) == 0
}

func meetsNeed(need demand.DeviceNeed, cards []heldCard, onHost []demand.Card) bool {
	if need.Choices != nil {
		return slices.ContainsFunc(need.Choices, func(choice demand.DeviceNeed) bool {
			return meetsNeed(choice, cards, onHost)
		})
	}
	first := cards[0].card
	for i, held := range cards {
		card := held.card
		wanted := api.DeviceHold{
			Class:         first.Class,
			Index:         card.Index,
			Fraction:      api.WholeCard,
			Streams:       need.Streams,
			LatencyMicros: need.LatencyMicros,
		}
		suits := !card.MIG && card.Shares == 0 && card.Class != api.TPU && card.Partition == need.Partition
		switch need.Kind {
		case demand.Fraction:
			wanted.Fraction = need.Fraction
		case demand.MIG:
			wanted.Profile = need.Partition
			wanted.Start = held.hold.Start
			wanted.Fraction, suits = partitionSize(card, need.Partition, held.hold.Start)
		case demand.Share:
			wanted.Shared = true
			wanted.Fraction = int64(api.WholeCard / max(card.Shares, 1))
			repeated := slices.ContainsFunc(cards[:i], func(other heldCard) bool { return other.card == card })
			suits = card.Shares > 0 && !repeated
		case demand.Chips:
			suits = sameSlice(card, first) && sliceIsOnOneHost(card, onHost)
		case demand.Slice:
			suits = sameSlice(card, first) && card.Partition == need.Partition
		}
		rightModel := card.Model == first.Model && need.Model.Matches(card.Model) &&
			card.Memory() >= need.Model.MinMemory
		if !suits || held.hold != wanted || !rightModel || !slices.Contains(need.Classes, card.Class) {
			return false
		}
	}
	return true
}

// partitionSize is the fraction of a card that a MIG partition takes. It reports false
// if the card cannot have that partition at that position.
func partitionSize(card *demand.Card, name string, start int) (int64, bool) {
	geometry := catalog.MIG(card.Model)
	if !card.MIG || geometry == nil || geometry.Profile(name) == nil {
		return 0, false
	}
	profile := geometry.Profile(name)
	return int64(api.WholeCard * profile.Memory / geometry.MemorySlices), slices.Contains(profile.Starts, start)
}

func sameSlice(a, b *demand.Card) bool {
	return a.Class == api.TPU && a.Slice == b.Slice && (a.Slice != "" || a.Block == b.Block)
}

func sliceIsOnOneHost(chip *demand.Card, onHost []demand.Card) bool {
	if chip.Slice == "" {
		return true
	}
	elsewhere, _ := catalog.Chips(chip.Partition)
	for _, other := range onHost {
		if other.Slice == chip.Slice {
			elsewhere--
		}
	}
	return elsewhere <= 0
}
