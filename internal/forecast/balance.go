package forecast

import (
	"maps"
	"math"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// The resources of a [Balance] that are not devices, named as in [api.Totals].
const (
	Instances   = "instances"
	CPUMillis   = "cpu_millis"
	MemoryBytes = "memory_bytes"
	DiskBytes   = "disk_bytes"
)

// Balance is what a plan does to the cards of one model, or to another resource.
// Sums decide nothing: cards that are free may still lie on the wrong instances.
type Balance struct {
	Resource string `json:"resource"`
	Device   bool   `json:"device"`
	// Free is before the apply, and Left right after it, less what was refused. Both
	// are nil for a refused request that names no one model, such as "any".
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

func balances(before, after *world, changes []Change, refusals map[*Change]error) []Balance {
	asked, freed, short := amounts{}, amounts{}, amounts{}
	for i := range changes {
		c := &changes[i]
		had, has := movesOf(c, before, after)
		if _, granted := after.claims[c.idAfter()]; refusals[c] != nil && c.After != nil && c.After.Group == "" && (!granted || c.Action == Update) {
			lacking := amountsOf(c.After.demand.Totals)
			if c.Action == Update {
				lacking = lacking.beyond(amountsOf(c.Before.demand.Totals))
			}
			if asked.add(lacking); !c.After.demand.Lease.StartsAt.After(after.Now) {
				short.add(lacking)
			}
		}
		asked.add(has)
		freed.add(had)
	}
	free, left := before.free(), after.free()
	touched := amounts{}
	for _, moved := range []amounts{asked, freed, free.beyond(left), left.beyond(free)} {
		touched.add(moved)
	}
	rows := []Balance{}
	for _, r := range slices.SortedFunc(maps.Keys(touched), compareResources) {
		row := Balance{Resource: r.name, Device: r.device, Asked: tidy(asked[r]), Freed: tidy(freed[r])}
		_, existed := free[r]
		if _, exists := left[r]; exists || existed {
			row.Free, row.Left = new(free[r]), new(tidy(left[r]-short[r]))
		}
		rows = append(rows, row)
	}
	return rows
}

// movesOf is what a change gives back and takes. For an update, only the difference counts.
func movesOf(c *Change, before, after *world) (had, has amounts) {
	has = after.held(after.claims[c.idAfter()])
	if c.Before == nil {
		return nil, has
	}
	had = before.held(before.claims[c.Before.ID])
	if c.Action == Update {
		return had.beyond(has), has.beyond(had)
	}
	return had.beyond(after.held(after.claims[c.Before.ID])), has
}

func compareResources(a, b resource) int {
	key := func(r resource) []string {
		if r.device {
			return []string{"", r.name}
		}
		return []string{r.name}
	}
	return slices.Compare(key(a), key(b))
}

// tidy drops what floating point adds to a sum of ten-thousandths.
func tidy(amount float64) float64 {
	whole, part := math.Modf(amount)
	if part == 0 {
		return whole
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

// beyond is the amounts by which a exceeds another.
func (a amounts) beyond(other amounts) amounts {
	excess := amounts{}
	for r, amount := range a {
		excess[r] = max(amount-other[r], 0)
	}
	return excess
}

func amountsOf(t api.Totals) amounts {
	a := amounts{
		{name: Instances}: float64(t.Instances), {name: CPUMillis}: float64(t.CPUMillis),
		{name: MemoryBytes}: float64(t.MemoryBytes), {name: DiskBytes}: float64(t.DiskBytes),
	}
	for key, count := range t.Devices {
		a[resource{key, true}] = count
	}
	return a
}

// held is what a claim takes from the fleet, which inside a group is nothing.
func (w *world) held(c scheduler.Claim) amounts {
	if c.Group != "" {
		return nil
	}
	a := amounts{}
	for _, hold := range c.Holds {
		t := api.Totals{CPUMillis: hold.CPUMillis, MemoryBytes: hold.MemoryBytes, DiskBytes: hold.DiskBytes}
		if hold.Whole {
			t.Instances = 1
		}
		a.add(amountsOf(t))
		cards := w.instances[hold.Instance].Cards
		for _, d := range hold.Devices {
			if i := slices.IndexFunc(cards, func(card demand.Card) bool { return card.Class == d.Class && card.Index == d.Index }); i >= 0 {
				a[resource{cards[i].Model, true}] += float64(d.Fraction) / api.WholeCard
			}
		}
	}
	return a
}

func (w *world) free() amounts {
	capacity, a := w.Fleet.Capacity(demand.Selector{}, w.Now), amountsOf(api.Totals{})
	for model, cards := range capacity.Models {
		a[resource{model, true}] = cards.Free
	}
	for _, t := range capacity.Types {
		a.add(amountsOf(api.Totals{Instances: t.Free, CPUMillis: t.CPUMillis.Free, MemoryBytes: t.MemoryBytes.Free, DiskBytes: t.DiskBytes.Free}))
	}
	return a
}
