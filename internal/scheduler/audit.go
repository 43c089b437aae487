package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// This file is the half of Verify that adds up holds.

func (v verifier) nothingOvercommitted() error {
	added, carved := byInstance(v.holds), v.carvedFrom(v.Group)
	for _, instance := range slices.Sorted(maps.Keys(added)) {
		s := v.site(instance)
		fit := v.Group == "" && v.throughout(v.wanted(), s.entries, func(others []*api.Hold) bool { return fitMachine(s.machine, append(others, added[instance]...)) })
		if v.Group != "" {
			fit = v.fitBundles(added[instance], carved)
		}
		if !fit {
			return fmt.Errorf("the instance %q lacks the room", instance)
		}
		if !respectDrain(s.machine, added[instance], v.old[instance]) {
			return fmt.Errorf("the instance %q, or a card of it, is drained", instance)
		}
	}
	return nil
}

func (v verifier) fitBundles(added []*api.Hold, carved map[int][]entry) bool {
	byBundle := map[int][]*api.Hold{}
	for _, h := range added {
		byBundle[h.Bundle] = append(byBundle[h.Bundle], h)
	}
	for index, holds := range byBundle {
		if !v.throughout(v.wanted(), carved[index], func(others []*api.Hold) bool { return fitBundle(v.holdsOf(v.Group), index, append(others, holds...)) }) {
			return false
		}
	}
	return true
}

func (v verifier) innerStillFits() error {
	for index, entries := range v.carvedFrom(v.Replaces) {
		if !v.throughout(Window{Start: v.Now}, entries, func(inner []*api.Hold) bool { return len(inner) == 0 || fitBundle(v.holds, index, inner) }) {
			return errors.New("a reservation inside the group would lose its hardware")
		}
	}
	return nil
}

// usage is the sum of holds on one instance.
type usage struct {
	millis, memory, disk int64
	cores                []int
	cards                map[cardID]cardUsage
	whole                bool
}

type cardID struct {
	class api.Class
	index int
}

type cardUsage struct {
	fraction, streams, shares int64
	partitions                []api.DeviceHold
}

func usageOf(holds ...*api.Hold) usage {
	u := usage{cards: map[cardID]cardUsage{}}
	for _, h := range holds {
		u.millis, u.memory, u.disk = sum(u.millis, h.CPUMillis), sum(u.memory, h.MemoryBytes), sum(u.disk, h.DiskBytes)
		u.cores, u.whole = append(u.cores, h.Cores...), u.whole || h.Whole
		for _, d := range h.Devices {
			c := u.cards[cardID{d.Class, d.Index}]
			c.fraction, c.streams, c.shares = c.fraction+d.Fraction, c.streams+d.Streams, c.shares+one(d.Shared)
			if d.Profile != "" {
				c.partitions = append(c.partitions, d)
			}
			u.cards[cardID{d.Class, d.Index}] = c
		}
	}
	slices.Sort(u.cores)
	return u
}

func (u usage) within(millis, memory, disk int64) bool {
	return u.millis <= millis && u.memory <= memory && u.disk <= disk
}

// pinsOnce reports whether each pinned core is one of the given, and pinned once.
func (u usage) pinsOnce(cores []int) bool {
	for i, core := range u.cores {
		if _, found := slices.BinarySearch(cores, core); !found || (i > 0 && u.cores[i-1] == core) {
			return false
		}
	}
	return true
}

func fitMachine(m *machine, holds []*api.Hold) bool {
	u := usageOf(holds...)
	for i := range m.Cards {
		card := &m.Cards[i]
		c := u.cards[cardID{card.Class, card.Index}]
		if c.fraction > api.WholeCard || c.streams > card.Streams || c.shares > int64(card.Shares) || !partitionsFit(card, c.partitions) {
			return false
		}
	}
	return (!u.whole || len(holds) == 1) && u.within(int64(len(m.Cores))*1000, m.MemoryBytes, m.DiskBytes) && u.pinsOnce(m.Cores)
}

func partitionsFit(card *demand.Card, partitions []api.DeviceHold) bool {
	geometry, compute := catalog.MIG(card.Model), 0
	for i, d := range partitions {
		if _, valid := partitionSize(card, d.Profile, d.Start); !valid {
			return false
		}
		profile, alike := geometry.Profile(d.Profile), 1
		for _, other := range partitions[:i] {
			if d.Start < other.Start+geometry.Profile(other.Profile).Memory && other.Start < d.Start+profile.Memory {
				return false
			}
			alike += int(one(other.Profile == d.Profile))
		}
		if compute += profile.Compute; compute > geometry.ComputeSlices || alike > profile.Max {
			return false
		}
	}
	return true
}

func fitBundle(group []api.Hold, index int, holds []*api.Hold) bool {
	if index < 0 || index >= len(group) || slices.ContainsFunc(holds, func(h *api.Hold) bool { return h.Instance != group[index].Instance }) {
		return false
	}
	u, bundle := usageOf(holds...), usageOf(&group[index])
	for id, c := range u.cards {
		if !c.within(bundle.cards[id]) {
			return false
		}
	}
	return !u.whole && u.within(bundle.millis, bundle.memory, bundle.disk) && u.pinsOnce(bundle.cores)
}

func (c cardUsage) within(other cardUsage) bool {
	return c.fraction <= other.fraction && c.streams <= other.streams && c.shares <= other.shares
}

// respectDrain reports whether a claim takes no more of what is drained than it had.
func respectDrain(m *machine, holds, old []*api.Hold) bool {
	if !m.hasDrain {
		return true
	}
	u, had := usageOf(holds...), usageOf(old...)
	if had.whole {
		return true
	}
	for _, card := range m.Cards {
		if id := (cardID{card.Class, card.Index}); (m.Drain || card.Drained) && !u.cards[id].within(had.cards[id]) {
			return false
		}
	}
	return !u.whole && (!m.Drain || u.within(had.millis, had.memory, had.disk))
}
