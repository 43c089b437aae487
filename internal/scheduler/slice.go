package scheduler

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// A TPU slice that spans hosts is the one thing that does not fit on a site. Such
// slices are chosen first, in every way if need be, and the other parts seated
// around them. A slice on one host is an ordinary part.

func (sh *shape) wantsSlice() bool { return len(sh.needs) == 1 && sh.needs[0].Kind == demand.Slice }

// solve finds holds for every part, or returns nil: as proof that there are none,
// unless the steps have run out.
func (p problem) solve() []placed {
	if !p.quota.couldCover(p.shapes) {
		return nil
	}
	if !p.quota.steers(p.shapes) {
		p.quota = allowance{}
	}
	if !slices.ContainsFunc(p.shapes, (*shape).wantsSlice) {
		return p.solveFrom(len(p.shapes))
	}
	rest := p
	rest.shapes, rest.anyWill = slices.DeleteFunc(slices.Clone(p.shapes), (*shape).wantsSlice), true
	if rest.seatAll() == nil {
		return nil
	}
	for _, values := range p.valueChoices() {
		p.values = values
		if parts := p.solveFrom(0); parts != nil {
			return parts
		}
	}
	return nil
}

// valueChoices fixes the value of colocateBy in each way, since slices must share it.
func (p *problem) valueChoices() [][]string {
	if p.colocateBy == "" {
		return [][]string{nil}
	}
	values := map[string]bool{}
	for _, s := range p.sites {
		if p.allowsValue(s) && slices.ContainsFunc(s.banks, func(b bank) bool { return b.mode >= modeChips }) {
			values[s.valueOf(p.colocateBy)] = true
		}
	}
	return slices.Collect(slices.Chunk(slices.Sorted(maps.Keys(values)), 1))
}

// solveFrom chooses slices for the shapes from the at-th on, then seats the rest.
func (p problem) solveFrom(at int) []placed {
	for at < len(p.shapes) && !p.shapes[at].wantsSlice() {
		at++
	}
	if at == len(p.shapes) {
		p.shapes = slices.DeleteFunc(slices.Clone(p.shapes), func(sh *shape) bool { return len(sh.parts) == 0 })
		if seats := p.seatAll(); seats != nil {
			return holdsFor(seats)
		}
		return nil
	}
	open, single := p.openSlices(p.shapes[at])
	return p.chooseSlices(at, open, single)
}

// chooseSlices gives the at-th shape some of the open slices. At most single of
// its parts may be left for slices on one host.
func (p problem) chooseSlices(at int, open []tpuSlice, single int) []placed {
	wanted := len(p.shapes[at].parts)
	for i := 0; wanted > 0 && i < len(open) && len(open)-i+single >= wanted && !p.steps.spent(); i++ {
		if rest, taken, ok := p.taking(at, open[i]); ok {
			if parts := rest.chooseSlices(at, open[i+1:], single); parts != nil {
				return append(parts, taken)
			}
		}
	}
	if wanted > single || p.steps.spent() {
		return nil
	}
	return p.solveFrom(at + 1)
}

// tpuSlice is the hosts of a slice, in name order.
type tpuSlice []sliceHost

type sliceHost struct {
	at   int // among the problem's sites
	bank *bank
}

// openSlices lists the multi-host slices that have all their chips free for a
// shape, and counts the single-host ones.
func (p *problem) openSlices(sh *shape) (open []tpuSlice, single int) {
	n := sh.needs[0]
	byName, chips := map[string]tpuSlice{}, map[string]int{}
	p.steps.spend(len(p.sites) * stepsToVisit)
	for at, s := range p.sites {
		if !sh.allows(s) || !p.allowsValue(s) || !s.room.covers(sh.takes) {
			continue
		}
		single += int(sh.copies(s.machine, &s.room))
		for i := range s.banks {
			if b := &s.banks[i]; n.spannedBy(b) {
				free, _ := n.supply(&s.room, b)
				byName[b.slice], chips[b.slice] = append(byName[b.slice], sliceHost{at, b}), chips[b.slice]+int(free)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if chips[name] == n.Count {
			open = append(open, byName[name])
		}
	}
	return open, single
}

// spannedBy reports whether a bank is one host's part of a slice that meets the need.
func (n *need) spannedBy(b *bank) bool {
	return n.Kind == demand.Slice && b.mode == modeMultiHost && b.kind.Value().partition == n.Partition && n.suitsModel(b.kind.Value())
}

// taking gives a slice to the next part of the at-th shape, and returns what is left to solve.
func (p problem) taking(at int, hosts tpuSlice) (rest problem, taken placed, ok bool) {
	sh := *p.shapes[at]
	p.steps.spend(len(p.sites)/4 + len(p.shapes) + len(hosts)*stepsToSeat*4)
	taken.part, sh.parts = sh.parts[0], sh.parts[1:]
	for _, host := range hosts {
		s := p.sites[host.at]
		if !s.room.covers(sh.takes) {
			return p, taken, false
		}
		h := sliceHold(s, host.bank, sh.takes)
		if p.quota, ok = p.quota.lessHold(s.machine, &h); !ok {
			return p, taken, false
		}
		taken.holds = append(taken.holds, h)
	}
	p.sites, p.shelves, p.shapes = scope(p.sites).holding(taken.holds), nil, slices.Clone(p.shapes)
	p.shapes[at] = &sh
	return p, taken, true
}

func sliceHold(s *site, b *bank, takes amounts) api.Hold {
	h := api.Hold{Instance: s.Name, CPUMillis: takes.millis, MemoryBytes: takes.memory, DiskBytes: takes.disk}
	h.Cores, _ = pinCores(s.freeCores(), int(takes.cores))
	for _, chip := range s.cards[b.first:b.end] {
		h.Devices = append(h.Devices, api.DeviceHold{Class: chip.Class, Index: chip.Index, Fraction: api.WholeCard})
	}
	return h
}
