package forecast

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// The resources of a [Balance] that are not devices, named as in [api.Totals].
const (
	Instances   = "instances"
	CPUMillis   = "cpu_millis"
	MemoryBytes = "memory_bytes"
	DiskBytes   = "disk_bytes"
)

// Balance is what a plan does to the cards of one model, or to another resource.
// These sums decide nothing, because cards that are free may still lie on the wrong instances.
type Balance struct {
	Resource string `json:"resource"`
	Device   bool   `json:"device"`
	// Free is before the apply, and Left right after it, less what was refused.
	// Both are nil for a refused request that names no one model, such as "any".
	Free  *float64 `json:"free"`
	Freed float64  `json:"freed"`
	Asked float64  `json:"asked"`
	Left  *float64 `json:"left"`
}

type resource struct {
	name   string
	device bool
}

type amounts map[resource]float64

// balances has a row for each resource that the changes touch.
func balances(before, after *scenario, changes []Change, refusals map[*Change]error) []Balance {
	asked, freed, refusedNow := amounts{}, amounts{}, amounts{}
	for i := range changes {
		c := &changes[i]
		givesBack, takes := movesOf(c, before, after)
		freed.add(givesBack)
		asked.add(takes)
		if refusals[c] == nil {
			continue
		}
		refused := refusedAmounts(c, after)
		asked.add(refused)
		if c.After != nil && !c.After.demand().Lease.StartsAt.After(after.now) {
			refusedNow.add(refused)
		}
	}

	free, left := before.free(), after.free()
	touched := amounts{}
	for _, moved := range []amounts{asked, freed, free.beyond(left), left.beyond(free)} {
		touched.add(moved)
	}
	rows := []Balance{}
	for _, r := range slices.SortedFunc(maps.Keys(touched), devicesFirst) {
		row := Balance{Resource: r.name, Device: r.device, Asked: rounded(asked[r]), Freed: rounded(freed[r])}
		_, existed := free[r]
		_, exists := left[r]
		if existed || exists {
			row.Free = new(free[r])
			row.Left = new(rounded(left[r] - refusedNow[r]))
		}
		rows = append(rows, row)
	}
	return rows
}

// movesOf is what a change gives back and takes. For an update, only the difference counts.
func movesOf(c *Change, before, after *scenario) (givesBack, takes amounts) {
	has := after.held(c.idAfter())
	if c.Before == nil {
		return before.held(after.written[c.Address].tookOver.ID), has
	}
	had := before.held(c.Before.ID)
	if c.Action == Update {
		return had.beyond(has), has.beyond(had)
	}
	return had.beyond(after.held(c.Before.ID)), has
}

// refusedAmounts is what a refused change asked of the fleet and did not get. For an elastic request,
// that is the least that it would have accepted.
func refusedAmounts(c *Change, after *scenario) amounts {
	if c.After == nil || c.After.Group != "" {
		return nil
	}
	switch {
	case c.Action == Update:
		holds := after.state.Ledger().HoldsOf(c.Before.ID)
		wanted := amountsOf(c.After.demand().AsHeld(holds).TotalsOfParts())
		return wanted.beyond(amountsOf(c.Before.demand().AsHeld(holds).TotalsOfParts()))
	case after.claimState(c.idAfter()) == api.StateGranted:
		return nil // The new claim was granted, and it was the old one's delete that was refused.
	default:
		return amountsOf(c.After.demand().TotalsOfParts())
	}
}

func devicesFirst(a, b resource) int {
	switch {
	case a.device == b.device:
		return cmp.Compare(a.name, b.name)
	case a.device:
		return -1
	default:
		return 1
	}
}

// rounded drops the error that floating point adds to a sum of ten-thousandths.
func rounded(amount float64) float64 {
	if amount == math.Trunc(amount) { // A large number of bytes would lose digits below.
		return amount
	}
	return math.Round(amount*api.WholeCard) / api.WholeCard
}

func (a amounts) add(more amounts) {
	for r, amount := range more {
		if amount != 0 {
			a[r] += amount
		}
	}
}

// beyond is by how much each amount exceeds the other's.
func (a amounts) beyond(other amounts) amounts {
	excess := amounts{}
	for r, amount := range a {
		excess[r] = max(amount-other[r], 0)
	}
	return excess
}

func amountsOf(totals api.Totals) amounts {
	a := amounts{
		{name: Instances}:   float64(totals.Instances),
		{name: CPUMillis}:   float64(totals.CPUMillis),
		{name: MemoryBytes}: float64(totals.MemoryBytes),
		{name: DiskBytes}:   float64(totals.DiskBytes),
	}
	for model, count := range totals.Devices {
		a[resource{name: model, device: true}] = count
	}
	return a
}

// held is what the claim with an id takes from the fleet. A reservation inside a group takes nothing more.
func (s *scenario) held(id string) amounts {
	claim, _ := s.state.Get(id)
	if claim.Claim.Group != "" {
		return nil
	}
	held := amounts{}
	for _, hold := range claim.Claim.Holds {
		totals := api.Totals{CPUMillis: hold.CPUMillis, MemoryBytes: hold.MemoryBytes, DiskBytes: hold.DiskBytes}
		if hold.Whole {
			totals.Instances = 1
		}
		held.add(amountsOf(totals))
		for _, device := range s.state.Ledger().Allocation(demand.Part{}, hold).Devices {
			if device.Model != "" {
				held[resource{name: device.Model, device: true}] += device.Fraction
			}
		}
	}
	return held
}

func (s *scenario) free() amounts {
	capacity := fleetview.Capacity(s.state.Ledger(), demand.Selector{}, s.now)
	free := amountsOf(api.Totals{})
	for model, cards := range capacity.Models {
		free[resource{name: model, device: true}] = cards.Free
	}
	for _, t := range capacity.Types {
		free.add(amountsOf(api.Totals{
			Instances:   t.Free,
			CPUMillis:   t.CPUMillis.Free,
			MemoryBytes: t.MemoryBytes.Free,
			DiskBytes:   t.DiskBytes.Free,
		}))
	}
	return free
}
