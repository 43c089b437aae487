package ledger

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
)

// Charge is an amount of one resource.
type Charge struct {
	Resource Resource
	Amount   int64
}

// chargeCache has what one claim counts against a quota, in one version of the inventory.
type chargeCache struct {
	known atomic.Pointer[claimCharges]
}

type claimCharges struct {
	inventory     InventoryVersion
	held, granted []Charge
}

// Held is what a claim of the ledger, or a tentative one, counts by [ChargeHeld].
func (l *Ledger) Held(c *Claim) []Charge { return l.chargesOf(c).held }

// Granted is what such a claim counts by [ChargeGranted].
func (l *Ledger) Granted(c *Claim) []Charge { return l.chargesOf(c).granted }

func (l *Ledger) chargesOf(c *Claim) *claimCharges {
	if known := c.charges.known.Load(); known != nil && known.inventory == l.inventory {
		return known
	}
	charges := &claimCharges{l.inventory, l.listCharges(c, ChargeHeld), l.listCharges(c, ChargeGranted)}
	c.charges.known.Store(charges)
	return charges
}

func (l *Ledger) listCharges(c *Claim, charger Charger) []Charge {
	var charges []Charge
	add := func(r Resource, amount int64) {
		if i := slices.IndexFunc(charges, func(c Charge) bool { return c.Resource == r }); i >= 0 {
			charges[i].Amount = Sum(charges[i].Amount, amount)
		} else if amount > 0 {
			charges = append(charges, Charge{r, amount})
		}
	}
	for i := range c.Holds {
		if s := l.State(c.Holds[i].Instance); s != nil {
			charger(s.Node, &c.Holds[i], add)
		}
	}
	return charges
}

// PeakUsage is the most of each resource that some claims count at any one instant.
// chargesOf is [Ledger.Held] or [Ledger.Granted].
func PeakUsage(claims []*Claim, chargesOf func(*Claim) []Charge) Usage {
	var firstEnd, lastStart int64 = Never, math.MinInt64
	for _, c := range claims {
		firstEnd = min(firstEnd, c.span.End)
		lastStart = max(lastStart, c.span.Start)
	}

	// Sums only rise until the first end, and only fall after the last start. So just
	// the changes in between need to be in order, and there are usually few of those.
	type change struct {
		at, sign int64
		claim    *Claim
	}
	var changes []change
	var sums runningSums
	for _, c := range claims {
		if c.span.Start < firstEnd {
			sums.add(chargesOf(c), +1)
		} else {
			changes = append(changes, change{c.span.Start, +1, c})
		}
		if c.span.End <= lastStart {
			changes = append(changes, change{c.span.End, -1, c})
		}
	}
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.sign, b.sign))
	})
	for _, next := range changes {
		sums.add(chargesOf(next.claim), next.sign)
	}

	peak := make(Usage, len(sums))
	for _, sum := range sums {
		peak[sum.resource] = sum.most
	}
	return peak
}

// runningSums is a list and not a map, because a project holds only a few different resources.
type runningSums []runningSum

type runningSum struct {
	resource Resource
	now      wideSum
	most     int64
}

func (sums *runningSums) add(charges []Charge, sign int64) {
	for _, charge := range charges {
		i := 0
		for i < len(*sums) && (*sums)[i].resource != charge.Resource {
			i++
		}
		if i == len(*sums) {
			*sums = append(*sums, runningSum{resource: charge.Resource})
		}
		sum := &(*sums)[i]
		sum.now = sum.now.plus(sign * charge.Amount)
		sum.most = max(sum.most, sum.now.capped())
	}
}
