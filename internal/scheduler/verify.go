package scheduler

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Verify checks that holds give an order what it asks for, within its rules and
// quota, and overcommit nothing at any instant of its window. It adds up the ledger
// itself, and shares neither rooms nor shapes with the search that it guards. Only
// for the queue's shields does it ask what the search asks.
//
// Its error has the code conflict: the fleet has changed since Place.
func (f *Fleet) Verify(o Order, holds []api.Hold) error {
	v := verifier{f, o, holds, byInstance(f.holdsOf(o.Replaces))}
	for _, check := range []func() error{v.instancesExist, v.partsAreMet, v.rulesHold, v.nothingOvercommitted, v.innerStillFits, v.withinQuota, v.delaysNoWaiter} {
		if err := check(); err != nil {
			return api.Errorf(api.Conflict, "Placement does not hold", "The placement does not hold on the fleet as it is now: %v. Try again.", err)
		}
	}
	return nil
}

type verifier struct {
	*Fleet
	Order
	holds []api.Hold
	old   map[string][]*api.Hold
}

func byInstance(holds []api.Hold) map[string][]*api.Hold {
	sorted := map[string][]*api.Hold{}
	for i := range holds {
		sorted[holds[i].Instance] = append(sorted[holds[i].Instance], &holds[i])
	}
	return sorted
}

func samePart(a, b api.Hold) bool { return a.Part == b.Part }

func (v verifier) instancesExist() error {
	for _, h := range v.holds {
		s := v.site(h.Instance)
		if s == nil || slices.ContainsFunc(h.Devices, func(d api.DeviceHold) bool { return s.cardAt(d) < 0 }) {
			return fmt.Errorf("the instance %q, or a card of it, is gone", h.Instance)
		}
	}
	return nil
}

func (v verifier) partsAreMet() error {
	byPart := slices.Collect(runs(v.holds, samePart))
	if len(byPart) != len(v.Demand.Parts) {
		return fmt.Errorf("%d parts have holds, of %d", len(byPart), len(v.Demand.Parts))
	}
	before := map[api.PartKey]demand.Selector{}
	for _, p := range v.Before.Parts {
		before[p.Key] = p.Selector
	}
	for i, p := range v.Demand.Parts {
		for _, h := range byPart[i] {
			stays := slices.ContainsFunc(v.old[h.Instance], func(old *api.Hold) bool { return before[old.Part].Equal(p.Selector) })
			selected := stays || newFilter(p.Selector).matches(v.site(h.Instance).machine)
			if h.Part != p.Key || !selected || !v.hasAmounts(p, h) {
				return fmt.Errorf("part %d does not get what it asks for on %q", i, h.Instance)
			}
		}
		if !p.Whole && !v.hasDevices(p, byPart[i]) {
			return fmt.Errorf("part %d does not get the devices that it asks for", i)
		}
	}
	return nil
}

func (v verifier) hasAmounts(p demand.Part, h api.Hold) bool {
	if s := v.site(h.Instance); p.Whole {
		return h.Whole && (slices.ContainsFunc(v.old[h.Instance], func(old *api.Hold) bool { return old.Whole }) ||
			len(h.Cores) == len(s.Cores) && len(h.Devices) == len(s.Cards) && h.MemoryBytes == s.MemoryBytes && h.DiskBytes == s.DiskBytes)
	}
	return !h.Whole && h.CPUMillis == p.CPUMillis && len(h.Cores) == p.ExclusiveCores() && h.MemoryBytes == p.MemoryBytes &&
		h.DiskBytes == p.DiskBytes && (p.Bundle == demand.AnyBundle || p.Bundle == h.Bundle)
}

// heldCard is a card with what one hold has of it.
type heldCard struct {
	*demand.Card
	hold api.DeviceHold
}

func (v verifier) hasDevices(p demand.Part, holds []api.Hold) bool {
	var cards []heldCard
	for _, h := range holds {
		for _, d := range h.Devices {
			s := v.site(h.Instance)
			cards = append(cards, heldCard{s.cards[s.cardAt(d)], d})
		}
	}
	if len(holds) > 1 && (len(p.Devices) != 1 || p.Devices[0].Kind != demand.Slice || len(cards) == 0 || cards[0].Slice == "") {
		return false
	}
	for _, n := range p.Devices {
		count := max(n.Count, 1)
		if len(cards) < count || !meets(n, cards[:count], v.site(holds[0].Instance).Cards) {
			return false
		}
		cards = cards[count:]
	}
	return len(cards) == 0
}

func meets(n demand.DeviceNeed, cards []heldCard, onHost []demand.Card) bool {
	first := cards[0]
	for i, c := range cards {
		wanted := api.DeviceHold{Class: first.Class, Index: c.Index, Fraction: api.WholeCard, Streams: n.Streams, LatencyMicros: n.LatencyMicros}
		oneSlice := c.Class == api.TPU && c.Slice == first.Slice && (c.Slice != "" || c.Block == first.Block)
		suits := !c.MIG && c.Shares == 0 && c.Class != api.TPU && c.Partition == n.Partition
		switch n.Kind {
		case demand.Fraction:
			wanted.Fraction = n.Fraction
		case demand.MIG:
			wanted.Profile, wanted.Start = n.Partition, c.hold.Start
			wanted.Fraction, suits = partitionSize(c.Card, n.Partition, c.hold.Start)
		case demand.Share:
			wanted.Shared, wanted.Fraction = true, int64(api.WholeCard/max(c.Shares, 1))
			suits = c.Shares > 0 && !slices.ContainsFunc(cards[:i], func(other heldCard) bool { return other.Card == c.Card })
		case demand.Chips:
			suits = oneSlice && onOneHost(c.Card, onHost)
		case demand.Slice:
			suits = oneSlice && c.Partition == n.Partition
		}
		if !suits || c.hold != wanted || c.Model != first.Model || !n.Model.Matches(c.Model) || !slices.Contains(n.Classes, c.Class) {
			return false
		}
	}
	return true
}

func partitionSize(card *demand.Card, name string, start int) (size int64, valid bool) {
	geometry := catalog.MIG(card.Model)
	if !card.MIG || geometry == nil || geometry.Profile(name) == nil {
		return 0, false
	}
	profile := geometry.Profile(name)
	return int64(api.WholeCard * profile.Memory / geometry.MemorySlices), slices.Contains(profile.Starts, start)
}

func onOneHost(chip *demand.Card, onHost []demand.Card) bool {
	elsewhere, _ := catalog.Chips(chip.Partition)
	for _, other := range onHost {
		elsewhere -= one(other.Slice == chip.Slice)
	}
	return chip.Slice == "" || elsewhere <= 0
}

func (v verifier) rulesHold() error {
	instances, bound := map[string]bool{}, 0
	for holds := range runs(v.holds, samePart) {
		if len(holds) == 1 {
			instances[holds[0].Instance], bound = true, bound+1
		}
	}
	if s := v.Demand.Strategy; (s == demand.StrictPack && len(instances) > 1) || (s == demand.StrictSpread && len(instances) < bound) {
		return fmt.Errorf("%d parts are on %d instances, under %s", bound, len(instances), s)
	}
	if v.Demand.ColocateBy != "" && !v.colocated() {
		return fmt.Errorf("the instances do not share their %q", v.Demand.ColocateBy)
	}
	return nil
}

// colocated excuses the instances that an update stays on, whose attributes may have changed since.
func (v verifier) colocated() bool {
	joined, stayed := map[string]bool{}, map[string]bool{}
	for _, h := range v.holds {
		text := v.site(h.Instance).valueOf(v.Demand.ColocateBy)
		if v.old[h.Instance] == nil || !v.Demand.SameRules(v.Before) {
			joined[text] = true
		} else if text != "" {
			stayed[text] = true
		}
	}
	for text := range joined {
		if text == "" || len(joined) > 1 || (len(stayed) > 0 && !stayed[text]) {
			return false
		}
	}
	return true
}

func (v verifier) withinQuota() error {
	quota, set := v.quotas[v.Project]
	if !set || v.Group != "" {
		return nil
	}
	asked, own := v.charged(v.holds), v.charged(v.holdsOf(v.Replaces))
	for r, amount := range asked {
		left := bound(quota, r) - amount
		if bound(quota, r) == demand.Unbounded || v.accounts[account{v.Project, r}].plus(-own[r]).capped() <= left {
			continue
		}
		for _, w := range v.newTimes(amount > own[r]) {
			if amount > 0 && v.mostSpent(r, w) > left {
				return errors.New("it is over the project's quota")
			}
		}
	}
	return nil
}

func (v verifier) delaysNoWaiter() error {
	if !v.awaited(v.Order, v.holds) {
		return nil
	}
	l := v.lensFor(v.Order)
	if l.shields = v.shieldsAgainst(v.Order); l.waitersDelayedBy(v.scopeOf(v.Order), v.holds) != nil {
		return errors.New("it could delay a claim in the queue")
	}
	return nil
}
