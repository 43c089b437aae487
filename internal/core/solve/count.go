package solve

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// isCountable reports whether MostParts decides the problem exactly. It does if the parts
// are all alike, and each takes the same from a node whatever the others took.
func (p *Problem) isCountable() bool {
	if len(p.Shapes) != 1 || p.Quota.Bounded() {
		return false
	}
	needs := p.Shapes[0].Needs
	if len(needs) != 1 {
		return len(needs) == 0
	}
	return needs[0].Device.Kind != demand.Share && needs[0].Device.Kind != demand.Slice && !needs[0].mayTakeRun
}

// MostParts is an upper bound on how many parts of one shape fit under the claim's rules,
// if there are no other shapes. It may stop counting once all of them fit.
// For a countable problem it must be exact, because [Problem.Decide] then searches no further.
func (p *Problem) MostParts(sh *Shape) int {
	if sh.WantsSlice() {
		return p.mostSlices(sh)
	}
	fitter := p.newFitter()
	byValue := map[string]int64{}
	var most int64
	for onNode := range ledger.Runs(p.Nodes, func(a, b *ledger.NodeState) bool { return a.Node == b.Node }) {
		copies := p.copiesOn(&fitter, onNode, sh)
		if p.Strategy == demand.StrictSpread {
			copies = min(copies, 1)
		}
		if p.Strategy != demand.StrictPack && copies > 0 {
			value := onNode[0].Node.Value(p.ColocateBy)
			byValue[value] += copies
			copies = byValue[value]
		}
		most = max(most, copies)
		if most >= int64(sh.Count()) {
			return sh.Count()
		}
	}
	return int(most)
}

func (p *Problem) copiesOn(fitter *Fitter, states []*ledger.NodeState, sh *Shape) int64 {
	var copies int64
	for _, s := range states {
		if fitter.canTake(s, sh) && !p.BarredByKept(s) && p.AllowsValue(s) {
			copies += sh.copies(s.Node, &s.Free)
		}
	}
	return copies
}

func (p *Problem) mostSlices(sh *Shape) int {
	most := 0
	for _, colocated := range p.byColocationValue() {
		multiHost, singleHost := colocated.freeSlices(sh)
		most = max(most, len(multiHost)+singleHost)
	}
	return most
}
