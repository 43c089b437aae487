package fleetview

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Capacity sums up the instances that match a selector, as they are now. Sums stop at the largest int64.
func Capacity(l *ledger.Ledger, selector demand.Selector, now time.Time) api.Capacity {
	capacity := capacityOf(l.Matching(selector), now)
	for _, name := range l.TypeNames() {
		_, counted := capacity.Types[name]
		if !counted && (selector.Type == "" || selector.Type == name) {
			capacity.Types[name] = api.TypeCapacity{}
		}
	}
	return capacity
}

func capacityOf(nodes []*ledger.NodeState, now time.Time) api.Capacity {
	capacity := api.Capacity{Models: map[string]api.ModelCapacity{}, Types: map[string]api.TypeCapacity{}}
	counts := map[string]*cardCount{}
	for _, s := range nodes {
		present := momentOf(s, now)
		typeName := s.Node.Instance.Type
		capacity.Types[typeName] = addInstance(capacity.Types[typeName], present)
		for i := range s.Node.Banks {
			bank := &s.Node.Banks[i]
			kind := bank.Kind.Value()
			if counts[kind.Model] == nil {
				counts[kind.Model] = &cardCount{class: kind.Class, outOfService: map[api.InstanceStatus]int64{}}
			}
			counts[kind.Model].add(present, bank)
		}
	}
	for model, count := range counts {
		capacity.Models[model] = count.capacity()
	}
	return capacity
}

func addInstance(c api.TypeCapacity, m moment) api.TypeCapacity {
	s := m.held
	c.Total++
	switch {
	case !s.Free.Idle:
		c.Held++
	case m.closedAs == api.Down:
		c.Down++
	case m.closedAs == api.InMaintenance:
		c.Maintenance++
	case m.closedAs == api.Uncleaned:
		c.Cleaning++
		if since := s.Node.Cleaning().Since; c.CleaningSince.IsZero() || since.Before(c.CleaningSince) {
			c.CleaningSince = since
		}
	case m.closedAs == api.Drained:
		c.Drained++
	default:
		c.Free++
	}

	add := func(u *api.Usage, total, left int64) {
		left = max(left, 0)
		u.Total = ledger.Sum(u.Total, total)
		u.Held = ledger.Sum(u.Held, total-left)
		if m.closedAs == "" {
			u.Free = ledger.Sum(u.Free, left)
			u.MostFreeOnOneInstance = max(u.MostFreeOnOneInstance, left)
		}
	}
	total := s.Node.Vacant.Free.Amounts
	left := s.Free.Amounts
	add(&c.CPUMillis, total.Millis, left.Millis)
	add(&c.MemoryBytes, total.Memory, left.Memory)
	add(&c.DiskBytes, total.Disk, left.Disk)
	return c
}

// cardCount is [api.ModelCapacity] in ten-thousandths of a card, which add up exactly.
type cardCount struct {
	class             api.Class
	total, held, free int64
	// outOfService has what is not held and not free, by the reason.
	outOfService       map[api.InstanceStatus]int64
	mostWholeInOneBank int64 // in cards
}

func (c *cardCount) add(m moment, bank *ledger.Bank) {
	grantedWhole := bank.Mode != ledger.ModeMIG && bank.Mode != ledger.ModeShares
	var whole int64
	for i := bank.First; i < bank.End; i++ {
		left := m.held.Unheld(i)
		c.total += api.WholeCard
		c.held += api.WholeCard - left
		if reason := m.cardClosedAs(i); reason != "" {
			c.outOfService[reason] += left
			continue
		}
		c.free += left
		if left == api.WholeCard && grantedWhole {
			whole++
		}
	}
	c.mostWholeInOneBank = max(c.mostWholeInOneBank, whole)
}

// cardClosedAs says why the card at a position is out of service. It is empty for a card in service.
func (m moment) cardClosedAs(position int) api.InstanceStatus {
	node := m.held.Node
	card := node.Cards[position]
	switch {
	case node.Instance.Condition.FaultOf(card.Class, card.Index) != nil:
		return api.Down
	case m.closedAs == "" && card.Drained:
		return api.Drained
	default:
		return m.closedAs
	}
}

func (c *cardCount) capacity() api.ModelCapacity {
	return api.ModelCapacity{
		Class:                 c.class,
		Total:                 inCards(c.total),
		Held:                  inCards(c.held),
		Free:                  inCards(c.free),
		Drained:               inCards(c.outOfService[api.Drained]),
		Down:                  inCards(c.outOfService[api.Down]),
		Maintenance:           inCards(c.outOfService[api.InMaintenance]),
		Cleaning:              inCards(c.outOfService[api.Uncleaned]),
		MostFreeOnOneInstance: c.mostWholeInOneBank,
	}
}

func inCards(tenThousandths int64) float64 { return float64(tenThousandths) / api.WholeCard }
