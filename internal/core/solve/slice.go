package solve

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// A TPU slice that spans hosts is the only part that does not go on one node. Such slices
// are chosen first, in every way if necessary, and the other parts are placed around them.
// A slice on one host is an ordinary part.

// WantsSlice reports whether a part asks for a whole TPU slice.
func (sh *Shape) WantsSlice() bool {
	return len(sh.Needs) == 1 && sh.Needs[0].Device.Kind == demand.Slice
}

// placeWithSlices finds holds for every part. Reporting false proves that there are none,
// unless the steps have run out.
func (p Problem) placeWithSlices() ([]PlacedPart, bool) {
	if !slices.ContainsFunc(p.Shapes, (*Shape).WantsSlice) {
		return p.placeSingleHostParts()
	}
	// If the other parts do not fit even by themselves, no choice of slices can help.
	others := p
	others.Shapes = slices.DeleteFunc(slices.Clone(p.Shapes), (*Shape).WantsSlice)
	others.objective = FirstFit
	others.isGreedy = false
	if _, fits := others.assignAll(); !fits {
		return nil, false
	}
	return p.placeSlicesFrom(0)
}

func (p Problem) placeSingleHostParts() ([]PlacedPart, bool) {
	p.Shapes = slices.DeleteFunc(slices.Clone(p.Shapes), func(sh *Shape) bool { return sh.Count() == 0 })
	assignments, found := p.assignAll()
	if !found {
		return nil, false
	}
	return holdsFor(assignments), true
}

// placeSlicesFrom chooses slices for the shapes from an index on, and then places the rest.
func (p Problem) placeSlicesFrom(shape int) ([]PlacedPart, bool) {
	for shape < len(p.Shapes) && !p.Shapes[shape].WantsSlice() {
		shape++
	}
	if shape == len(p.Shapes) {
		return p.placeSingleHostParts()
	}
	multiHost, singleHost := p.freeSlices(p.Shapes[shape])
	return p.chooseSlices(shape, multiHost, singleHost)
}

// chooseSlices tries each subset of the multi-host slices for the parts of a shape. At most
// singleHost of its parts may be left over, to go to slices on one host.
func (p Problem) chooseSlices(shape int, multiHost []tpuSlice, singleHost int) ([]PlacedPart, bool) {
	wanted := p.Shapes[shape].Count()
	for i, slice := range multiHost {
		if wanted == 0 || len(multiHost)-i+singleHost < wanted || p.Steps.Exhausted() {
			break
		}
		rest, taken, fits := p.takeSlice(shape, slice)
		if !fits {
			continue
		}
		if parts, found := rest.chooseSlices(shape, multiHost[i+1:], singleHost); found {
			return append(parts, taken), true
		}
	}
	if wanted > singleHost || p.Steps.Exhausted() {
		return nil, false
	}
	return p.placeSlicesFrom(shape + 1)
}

// tpuSlice is the hosts of a slice, in name order.
type tpuSlice []sliceHost

type sliceHost struct {
	position int // in Problem.Nodes
	bank     *ledger.Bank
}

// freeSlices lists the multi-host slices that have all their chips free for a shape, and
// counts the free slices on one host.
func (p *Problem) freeSlices(sh *Shape) (multiHost []tpuSlice, singleHost int) {
	need := sh.Needs[0]
	hosts := map[string]tpuSlice{}
	freeChips := map[string]int{}
	p.Steps.Spend(len(p.Nodes) * StepsToVisit)
	for position, s := range p.Nodes {
		if !sh.Allows(s) || !s.Free.Amounts.Covers(sh.Takes) {
			continue
		}
		singleHost += int(sh.copies(s.Node, &s.Free))
		for i := range s.Node.Banks {
			bank := &s.Node.Banks[i]
			if need.SpannedBy(bank) {
				chips, _ := need.supply(&s.Free, bank)
				freeChips[bank.Slice] += int(chips)
				hosts[bank.Slice] = append(hosts[bank.Slice], sliceHost{position, bank})
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		if freeChips[name] == need.Device.Count {
			multiHost = append(multiHost, hosts[name])
		}
	}
	return multiHost, singleHost
}

// takeSlice gives a slice to the next part of a shape, and returns the problem that is left.
func (p Problem) takeSlice(shape int, slice tpuSlice) (rest Problem, taken PlacedPart, fits bool) {
	// The steps are for copying the lists of nodes and shapes, and for building a hold and a state on each host.
	const nodesPerStep, stepsPerHost = 4, 4 * StepsToAssign
	p.Steps.Spend(len(p.Nodes)/nodesPerStep + len(p.Shapes) + len(slice)*stepsPerHost)

	sh := *p.Shapes[shape]
	taken.Position = sh.positions[0]
	sh.positions = sh.positions[1:]
	for _, host := range slice {
		s := p.Nodes[host.position]
		if !s.Free.Amounts.Covers(sh.Takes) {
			return Problem{}, PlacedPart{}, false
		}
		h := sliceHold(s, host.bank, sh.Takes)
		quota, affordable := p.Quota.afterHold(s.Node, &h)
		if !affordable {
			return Problem{}, PlacedPart{}, false
		}
		p.Quota = quota
		taken.Holds = append(taken.Holds, h)
	}
	p.Nodes = p.Nodes.With(taken.Holds)
	p.Sampler = nil // The index does not know of these holds.
	p.Shapes = slices.Clone(p.Shapes)
	p.Shapes[shape] = &sh
	return p, taken, true
}

func sliceHold(s *ledger.NodeState, bank *ledger.Bank, takes ledger.Amounts) api.Hold {
	h := api.Hold{Instance: s.Node.Name, CPUMillis: takes.Millis, MemoryBytes: takes.Memory, DiskBytes: takes.Disk}
	h.Cores, _ = pinCores(s.FreeCores(), int(takes.Cores))
	for _, chip := range s.Node.Cards[bank.First:bank.End] {
		h.Devices = append(h.Devices, api.DeviceHold{Class: chip.Class, Index: chip.Index, Fraction: api.WholeCard})
	}
	return h
}
