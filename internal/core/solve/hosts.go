package solve

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// stepsToSortHost is the cost, for each host, of sorting the hosts of a problem.
const stepsToSortHost = 2 * StepsToVisit

// hostSet is the nodes of a problem that can take a part. The methods that find a layout work on it.
type hostSet struct {
	problem *Problem
	totals  *Totals
	// hosts are in the order in which the strategy would fill them.
	hosts      []*host
	candidates []candidate // of all the hosts
	// bestPossible bounds the nodes that any layout opens: from below or, once matchToNewHosts has run for a
	// strategy that spreads, from above.
	bestPossible int
}

// candidate is a node or bundle that can take some part, with what it offers the claim.
type candidate struct {
	state *ledger.NodeState
	offer resourceVector
}

// host sums up the candidates on one node, which is what strategies count. Outside a group it has only one.
type host struct {
	candidates []candidate
	offer      resourceVector
	share      float64 // of the claim that it has room for
	freeCards  int64
	freeMillis int64
	position   int  // in name order
	kept       bool // other parts of the claim are already on it
}

// newHostSet returns nil if the nodes have less in total than the parts need.
func (p *Problem) newHostSet() *hostSet {
	totals := NewTotals(p.Shapes)
	nodes := p.CandidateNodes()
	hs := &hostSet{problem: p, totals: totals, candidates: make([]candidate, len(nodes))}
	for i, s := range nodes {
		hs.candidates[i] = candidate{s, totals.offerOf(s)}
	}
	var supply resourceVector
	storage := make([]host, len(hs.candidates)) // One allocation serves all the hosts.
	for onNode := range ledger.Runs(hs.candidates, func(a, b candidate) bool { return a.state.Node == b.state.Node }) {
		h := &storage[len(hs.hosts)]
		*h = hs.newHost(onNode, len(hs.hosts))
		hs.hosts = append(hs.hosts, h)
		supply = supply.plus(h.offer)
	}
	if !supply.covers(&totals.wanted) || !p.Steps.Spend(len(hs.hosts)*stepsToSortHost) {
		return nil
	}
	slices.SortFunc(hs.hosts, hs.fillOrder)
	hs.bestPossible = hs.fewestHosts()
	return hs
}

func (hs *hostSet) newHost(candidates []candidate, position int) host {
	h := host{candidates: candidates, kept: hs.problem.kept[candidates[0].state.Node], position: position}
	for _, c := range candidates {
		h.offer = h.offer.plus(c.offer)
		h.freeCards += c.state.Free.CardTotal()
		h.freeMillis += c.state.Free.Amounts.Millis
	}
	if hs.problem.takesOnePartPerNode() {
		h.offer[dimParts] = min(h.offer[dimParts], 1)
	}
	h.share = hs.totals.shareOf(h.offer)
	return h
}

// takesOnePartPerNode reports whether no two parts can share a node.
func (p *Problem) takesOnePartPerNode() bool {
	smallest := p.Shapes[len(p.Shapes)-1]
	return p.Strategy == demand.StrictSpread || smallest.Part.Whole
}

// fillOrder puts the claim's own nodes first. To pack, it then takes those with the
// most room for the claim. Otherwise, and among equals, it takes the fullest.
func (hs *hostSet) fillOrder(a, b *host) int {
	switch {
	case a.kept != b.kept:
		return trueFirst(a.kept, b.kept)
	case a.share != b.share && hs.problem.packs():
		return cmp.Compare(b.share, a.share)
	case a.freeCards != b.freeCards:
		return cmp.Compare(a.freeCards, b.freeCards)
	default:
		return cmp.Or(cmp.Compare(a.freeMillis, b.freeMillis), a.position-b.position)
	}
}

// roomiestFirst puts the claim's own nodes first, and then those with the most room.
func roomiestFirst(a, b *host) int {
	switch {
	case a.kept != b.kept:
		return trueFirst(a.kept, b.kept)
	case a.share != b.share:
		return cmp.Compare(b.share, a.share)
	case a.freeCards != b.freeCards:
		return cmp.Compare(b.freeCards, a.freeCards)
	default:
		return cmp.Or(cmp.Compare(b.freeMillis, a.freeMillis), a.position-b.position)
	}
}

// fewestHosts is how many nodes the claim would have to open if all were as large as the largest.
func (hs *hostSet) fewestHosts() int {
	var fewest int64
	for dim, wanted := range hs.totals.wanted {
		var largest int64 = 1
		for _, h := range hs.hosts {
			if h.kept {
				wanted -= min(h.offer[dim], wanted)
			} else {
				largest = max(largest, h.offer[dim])
			}
		}
		needed := wanted / largest
		if wanted%largest > 0 {
			needed++
		}
		fewest = max(fewest, needed)
	}
	return int(fewest)
}

// eachShapeFits reports whether there is room for the parts of each shape by themselves.
func (hs *hostSet) eachShapeFits() bool {
	if !hs.problem.Quota.couldCoverTypes(hs.problem.Shapes, hs.candidates) {
		return false
	}
	fitter := hs.problem.newFitter()
	for _, sh := range hs.problem.Shapes {
		wanted := int64(sh.Count())
		for i := 0; i < len(hs.candidates) && wanted > 0; i++ {
			if s := hs.candidates[i].state; fitter.CanTake(s, sh) {
				wanted -= sh.copies(s.Node, &s.Free)
			}
		}
		if wanted > 0 {
			return false
		}
	}
	return true
}
