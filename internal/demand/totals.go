package demand

import (
	"math"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
)

// hosts is how many times the part's CPU, memory and disk count in the totals:
// once, or for a TPU slice once for each host it usually has.
func (p Part) hosts() int64 {
	if p.takesSlice() {
		return hostsOf(int64(p.Devices[0].Count))
	}
	return 1
}

func (p Part) takesSlice() bool { return len(p.Devices) == 1 && p.Devices[0].Kind == Slice }

// TotalsKey is the need's key in [api.Totals.Devices].
func (n DeviceNeed) TotalsKey() string {
	switch {
	case n.Model.Name == "":
		return api.AnyModel
	case n.Kind == Share:
		return catalog.ShareName(n.Model.Name)
	case n.Partition != "":
		return n.Model.Name + "/" + n.Partition
	default:
		return n.Model.Name
	}
}

// totals adds up the parts of a demand. A sum that overflows is a problem, and stays at the largest int64.
func (c *checker) totals(at api.Path, d Demand) api.Totals {
	var t api.Totals
	if d.Lease.TTL > 0 {
		t.TTLSeconds = new(d.Lease.TTL.Seconds())
	}
	overflowed := false
	add := func(a, b int64) int64 {
		if a > math.MaxInt64-b {
			overflowed = true
			return math.MaxInt64
		}
		return a + b
	}
	cards := map[string]int64{} // in ten-thousandths, so that fractions add up exactly
	for _, p := range d.Parts {
		if p.Whole {
			t.Instances++
		}
		for range p.hosts() {
			t.CPUMillis = add(t.CPUMillis, p.CPUMillis)
			t.MemoryBytes = add(t.MemoryBytes, p.MemoryBytes)
			t.DiskBytes = add(t.DiskBytes, p.DiskBytes)
		}
		for _, n := range p.Devices {
			cards[n.TotalsKey()] += int64(n.Count)*api.WholeCard + n.Fraction
		}
	}
	t.DeviceChoices = deviceChoices(d.Parts)
	if overflowed {
		c.failf(at, "Claim too large", "The memory or disk of this claim adds up to 8Ei or more. Check the units.")
	}
	t.Devices = make(map[string]float64, len(cards))
	for key, amount := range cards {
		t.Devices[key] = float64(amount) / api.WholeCard
	}
	return t
}

// deviceChoices lists the requests that fall back from one model to another, or is nil if none does.
func deviceChoices(parts []Part) []api.DeviceChoice {
	var choices []api.DeviceChoice
	for _, p := range parts {
		if !p.FallsBack() {
			continue
		}
		need := p.Devices[0]
		if p.Key.Index == 0 {
			choices = append(choices, need.deviceChoice())
		}
		choices[len(choices)-1].Count += float64(need.Count)
	}
	return choices
}

// deviceChoice lists the models of a need that falls back. It leaves the count at 0.
func (n DeviceNeed) deviceChoice() api.DeviceChoice {
	choice := api.DeviceChoice{Models: []string{}}
	for _, named := range n.Choices {
		choice.Models = append(choice.Models, named.TotalsKey())
	}
	if n.Model.MinMemory == 0 {
		return choice
	}
	choice.MinMemoryBytes = new(n.Model.MinMemory)
	for _, model := range catalogModelsWith(n.Classes[0], n.Model.MinMemory) {
		if n.Kind != Slice || catalog.HasTopology(model, n.Partition) {
			n.Model.Name = model
			choice.Models = append(choice.Models, n.TotalsKey())
		}
	}
	return choice
}
