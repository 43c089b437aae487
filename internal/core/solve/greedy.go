package solve

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// greedy places parts one after another, and never takes one back.
type greedy struct {
	fitter      Fitter
	bins        map[*ledger.NodeState]*bin
	pending     []*pendingShape // the largest first
	assignments []assignment
}

// pendingShape is a shape that still has parts to place.
type pendingShape struct {
	shape *Shape
	left  int
	takes resourceVector
}

func (hs *hostSet) newGreedy() *greedy {
	g := &greedy{fitter: hs.problem.newFitter(), bins: map[*ledger.NodeState]*bin{}}
	for _, sh := range hs.problem.Shapes {
		g.pending = append(g.pending, &pendingShape{sh, sh.Count(), vectorOf(sh)})
	}
	return g
}

// fill is first-fit decreasing: it gives each host in turn all that it can take, the largest parts first.
func (g *greedy) fill(hosts []*host) {
	for _, h := range hosts {
		if len(g.pending) == 0 || g.fitter.steps.Exhausted() {
			return
		}
		placedBefore := len(g.assignments)
		for _, c := range h.candidates {
			g.fillCandidate(c)
		}
		if len(g.assignments) > placedBefore {
			g.dropFinished()
		}
	}
}

func (g *greedy) fillCandidate(c candidate) {
	b := newBin(c.state)
	left := c.offer
	// Most shapes are ruled out by the first dimension or two, so each costs half a step.
	g.fitter.steps.Spend(StepsToVisit + len(g.pending)/2)
	for _, p := range g.pending {
		for left.covers(&p.takes) && p.left > 0 && g.placeInBin(b, p) {
			left = left.minus(&p.takes)
		}
	}
}

// placeMatched gives each host one part of the shape that owns it. It must be the first to place any part.
func (g *greedy) placeMatched(hosts []*host, owners []int) {
	for i, owner := range owners {
		if owner != unmatched {
			g.placeOnHost(hosts[i], g.pending[owner])
		}
	}
	g.dropFinished()
}

// roundRobin goes round the hosts and gives each one part, until none takes any more.
func (g *greedy) roundRobin(hosts []*host) {
	hosts = slices.Clone(hosts)
	for len(hosts) > 0 && len(g.pending) > 0 {
		stillOpen := hosts[:0]
		for _, h := range hosts {
			if g.placeAnyOn(h) {
				stillOpen = append(stillOpen, h)
			}
		}
		hosts = stillOpen
	}
}

// placeAnyOn places the largest pending part that fits on a host.
func (g *greedy) placeAnyOn(h *host) bool {
	for _, p := range g.pending {
		if g.placeOnHost(h, p) {
			g.dropFinished()
			return true
		}
	}
	return false
}

func (g *greedy) placeOnHost(h *host, p *pendingShape) bool {
	for _, c := range h.candidates {
		if g.bins[c.state] == nil {
			g.bins[c.state] = newBin(c.state)
		}
		if g.placeInBin(g.bins[c.state], p) {
			return true
		}
	}
	return false
}

func (g *greedy) placeInBin(b *bin, p *pendingShape) bool {
	if !g.fitter.steps.Spend(1) || !b.free.Amounts.Covers(p.shape.Takes) || !p.shape.Allows(b.state) {
		return false
	}
	taken, fits := g.fitter.take(b, p.shape)
	if fits {
		g.assignments = append(g.assignments, taken)
		p.left--
	}
	return fits
}

func (g *greedy) dropFinished() {
	g.pending = slices.DeleteFunc(g.pending, func(p *pendingShape) bool { return p.left == 0 })
}
