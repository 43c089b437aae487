package solve

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// IsCountable reports whether MostParts decides the problem exactly. It does if the parts
// are all alike, and each takes the same from a node whatever the others took.
func (p *Problem) IsCountable() bool {
	if len(p.Shapes) != 1 || p.Quota.Bounded() || p.Arranger != nil {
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
	if p.Arranger != nil {
		return p.Arranger.MostParts(*p, sh)
	}
	if sh.WantsSlice() {
		multiHost, singleHost := p.freeSlices(sh)
		return len(multiHost) + singleHost
	}
	fitter := p.newFitter()
	var most int64
	for onNode := range ledger.Runs(p.Nodes, areOnOneNode) {
		copies := p.copiesOn(&fitter, onNode, sh)
		if p.Strategy == demand.StrictSpread {
			copies = min(copies, 1)
		}
		if p.Strategy != demand.StrictPack {
			copies += most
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
		if fitter.CanTake(s, sh) && !p.BarredByKept(s) {
			copies += sh.copies(s.Node, &s.Free)
		}
	}
	return copies
}

func areOnOneNode(a, b *ledger.NodeState) bool { return a.Node == b.Node }
