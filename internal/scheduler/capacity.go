package scheduler

import (
	"math"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// State says how much of an instance is held now, and who holds or has booked
// any of it. It is zero for an instance that the fleet lacks.
func (f *Fleet) State(instance string, now time.Time, v Viewer) api.InstanceState {
	s := f.site(instance)
	if s == nil {
		return api.InstanceState{}
	}
	return api.InstanceState{
		Status:              s.during(instant(now)).status(),
		EffectiveAttributes: f.types[s.Type].WithDefaults(s.Attributes),
		Holders:             v.holders(claimsOf(s.entriesDuring(Order{Now: now}.remaining()), anyHold), now),
	}
}

func (s *site) status() api.InstanceStatus {
	cardLeft := false
	for i, card := range s.room.cards {
		cardLeft = cardLeft || (!card.drained && s.unheld(i) > 0)
	}
	switch {
	case s.drained:
		return api.Drained
	case s.room.idle:
		return api.Available
	case cardLeft || s.room.millis > 0 || s.room.memory > 0 || s.room.disk > 0:
		return api.Partial
	default:
		return api.Reserved
	}
}

// unheld is the part of a card that is left. It is 0 once nothing more can be
// cut from the card, whatever rounding or MIG geometry leaves over.
func (s *site) unheld(card int) int64 {
	left, b := s.room.cards[card], s.bankAt(card)
	switch {
	case b.mode == modeShares:
		return api.WholeCard * int64(left.shares) / int64(s.cards[card].Shares)
	case b.geometry != nil && openPositions(b.geometry, left) == 0:
		return 0
	default:
		return int64(left.free)
	}
}

// Capacity sums up the instances that match, as they are now. Sums stop at the largest int64.
func (f *Fleet) Capacity(s demand.Selector, now time.Time) api.Capacity {
	capacity := capacityOf(f.matching(s), now)
	for name := range f.types {
		if _, counted := capacity.Types[name]; !counted && (s.Type == "" || s.Type == name) {
			capacity.Types[name] = api.TypeCapacity{}
		}
	}
	return capacity
}

func capacityOf(sites []*site, now time.Time) api.Capacity {
	capacity := api.Capacity{Models: map[string]api.ModelCapacity{}, Types: map[string]api.TypeCapacity{}}
	models := map[string]*cardCount{}
	for _, matched := range sites {
		matched = matched.during(instant(now))
		capacity.Types[matched.Type] = withInstance(capacity.Types[matched.Type], matched)
		for i := range matched.banks {
			b := &matched.banks[i]
			k := b.kind.Value()
			if models[k.model] == nil {
				models[k.model] = &cardCount{class: k.class}
			}
			models[k.model].add(matched, b)
		}
	}
	for model, count := range models {
		capacity.Models[model] = count.capacity()
	}
	return capacity
}

func withInstance(c api.TypeCapacity, s *site) api.TypeCapacity {
	c.Total++
	switch {
	case !s.room.idle:
		c.Held++
	case s.drained:
		c.Drained++
	default:
		c.Free++
	}
	c.CPUMillis = withAmount(c.CPUMillis, s.vacant.room.millis, s.room.millis, s.drained)
	c.MemoryBytes = withAmount(c.MemoryBytes, s.vacant.room.memory, s.room.memory, s.drained)
	c.DiskBytes = withAmount(c.DiskBytes, s.vacant.room.disk, s.room.disk, s.drained)
	return c
}

func withAmount(u api.Usage, total, left int64, drained bool) api.Usage {
	left = max(left, 0)
	u.Total, u.Held = sum(u.Total, total), sum(u.Held, total-left)
	if !drained {
		u.Free, u.MostFreeOnOneInstance = sum(u.Free, left), max(u.MostFreeOnOneInstance, left)
	}
	return u
}

// sum adds two amounts of 0 or more, stopping at the largest int64.
func sum(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// cardCount is [api.ModelCapacity] in ten-thousandths.
type cardCount struct {
	class                api.Class
	total, free, drained int64
	mostWhole            int64 // in cards
}

func (c *cardCount) add(s *site, b *bank) {
	var whole int64
	for i := b.first; i < b.end; i++ {
		c.total += api.WholeCard
		left := s.unheld(i)
		if s.drained || s.room.cards[i].drained {
			c.drained += left
			continue
		}
		c.free += left
		if left == api.WholeCard && b.mode != modeMIG && b.mode != modeShares {
			whole++
		}
	}
	c.mostWhole = max(c.mostWhole, whole)
}

func (c *cardCount) capacity() api.ModelCapacity {
	cards := func(n int64) float64 { return float64(n) / api.WholeCard }
	return api.ModelCapacity{
		Class: c.class, Total: cards(c.total), Held: cards(c.total - c.free - c.drained), Free: cards(c.free), Drained: cards(c.drained),
		MostFreeOnOneInstance: c.mostWhole,
	}
}
