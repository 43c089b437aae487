package solve

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// stepsToSortHost is the cost, for each host, of sorting the hosts of a domain.
const stepsToSortHost = 2 * StepsToVisit

// domain is the nodes of a problem that can take a part.
type domain struct {
	problem *Problem
	totals  *Totals
	// hosts are in the order in which the strategy would fill them.
	hosts      []*host
	candidates []candidate // of all the hosts
	supply     resourceVector
	// bestPossible bounds the nodes that any layout opens: from above under SPREAD, and otherwise from below.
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

// newDomain returns nil if the nodes have less in total than the parts need.
func (p *Problem) newDomain() *domain {
	totals := NewTotals(p.Shapes)
	nodes := p.CandidateNodes()
	d := &domain{problem: p, totals: totals, candidates: make([]candidate, len(nodes))}
	for i, s := range nodes {
		d.candidates[i] = candidate{s, totals.offerOf(s)}
	}
	storage := make([]host, len(d.candidates)) // One allocation serves all the hosts.
	for onNode := range ledger.Runs(d.candidates, func(a, b candidate) bool { return a.state.Node == b.state.Node }) {
		h := &storage[len(d.hosts)]
		*h = d.newHost(onNode, len(d.hosts))
		d.hosts = append(d.hosts, h)
		d.supply = d.supply.plus(h.offer)
	}
	if !d.supply.covers(&totals.wanted) || !p.Steps.Spend(len(d.hosts)*stepsToSortHost) {
		return nil
	}
	slices.SortFunc(d.hosts, d.fillOrder)
	d.bestPossible = d.initialBound()
	return d
}

func (d *domain) newHost(candidates []candidate, position int) host {
	h := host{candidates: candidates, kept: d.problem.kept[candidates[0].state.Node], position: position}
	for _, c := range candidates {
		h.offer = h.offer.plus(c.offer)
		h.freeCards += c.state.Free.CardTotal()
		h.freeMillis += c.state.Free.Amounts.Millis
	}
	if d.problem.takesOnePartPerNode() {
		h.offer[dimParts] = min(h.offer[dimParts], 1)
	}
	h.share = d.totals.shareOf(h.offer)
	return h
}

// takesOnePartPerNode reports whether no two parts can share a node.
func (p *Problem) takesOnePartPerNode() bool {
	smallest := p.Shapes[len(p.Shapes)-1]
	return p.Strategy == demand.StrictSpread || smallest.Part.Whole
}

// fillOrder puts the claim's own nodes first. To pack, it then takes those with the
// most room for the claim. Otherwise, and among equals, it takes the fullest.
func (d *domain) fillOrder(a, b *host) int {
	switch {
	case a.kept != b.kept:
		return trueFirst(a.kept, b.kept)
	case a.share != b.share && d.problem.packs():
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
func (d *domain) fewestHosts() int {
	var fewest int64
	for dim, wanted := range d.totals.wanted {
		var largest int64 = 1
		for _, h := range d.hosts {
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
func (d *domain) eachShapeFits() bool {
	if !d.problem.Quota.couldCoverTypes(d.problem.Shapes, d.candidates) {
		return false
	}
	fitter := d.problem.newFitter()
	for _, sh := range d.problem.Shapes {
		wanted := int64(sh.Count())
		for i := 0; i < len(d.candidates) && wanted > 0; i++ {
			if s := d.candidates[i].state; fitter.CanTake(s, sh) {
				wanted -= sh.copies(s.Node, &s.Free)
			}
		}
		if wanted > 0 {
			return false
		}
	}
	return true
}

// search finds a layout within the limits if there is one, unless the steps run out.
func (d *domain) search(limits nodeLimits) *layout {
	if len(d.hosts) == 0 || d.problem.Steps.Exhausted() || d.boundRulesOut(limits) {
		return nil
	}
	hosts := d.pruneDominated(limits.most)
	if CountParts(d.problem.Shapes) > SmallClaim && limits.fewest == 0 {
		if assignments := d.searchLocally(hosts, limits.most); assignments != nil {
			return d.newLayout(assignments)
		}
	}
	return d.backtrack(hosts, limits)
}
