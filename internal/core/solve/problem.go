// Package solve puts the parts of a claim onto free space. It knows nothing of time, of
// the queue or of messages: a [Problem] has nodes as they are during one window.
//
// This is vector bin packing, so no method is always quick. Solve tries cheap methods first:
//
//  1. For a lone part, or a gang that one node can take, it compares nodes directly (pick.go).
//  2. It fills nodes greedily (greedy.go), or matches parts to nodes to spread them (matching.go).
//  3. For a large claim, it runs a local search (localsearch.go).
//  4. It backtracks through every placement, with bounds and symmetry breaking (search.go).
//
// It then improves the number of nodes for the strategy, and lets a [Scorer] choose among
// nodes that are equally good (repack.go). It finds a placement whenever one exists, unless its
// [Budget] runs out, which it reports as [Undecided] and never as a lack of room.
//
// A claim with many different selectors is first divided by the nodes that they select (independent.go).
// Work that needs no cards is kept off the CPU and memory that free cards need (idlecards.go).
package solve

import (
	"math"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Problem is some parts, and the nodes or bundles that they may go to.
type Problem struct {
	Shapes   []*Shape
	Nodes    ledger.Scope
	Strategy demand.Strategy
	Quota    Allowance
	Scorer   Scorer
	Steps    *Budget
	// Sampler may be set if Nodes is the whole fleet with no holds added. It saves comparing every node.
	Sampler *Sampler
	// Arranger is set if the claim has a topology or preferences.
	Arranger Arranger

	// kept has the nodes on which other parts of the claim already are.
	kept      map[*ledger.Node]bool
	objective Objective
}

// Scorer chooses among nodes that a part fits on. The part goes where the cost rises least.
type Scorer interface {
	Cost(n *ledger.Node, free *ledger.Free) int64
}

// Outcome is how an attempt ended. A greater outcome is a more hopeful one.
type Outcome uint8

// The outcomes.
const (
	Impossible Outcome = iota // proved
	Undecided                 // the steps ran out
	Fits
)

// Result is an outcome and, if that is Fits, the holds of each part.
type Result struct {
	Outcome Outcome
	Parts   []PlacedPart
}

// Objective says how much effort goes into choosing among placements that all fit.
type Objective struct {
	// gain is how much better it is to open `to` nodes than `from` nodes.
	gain func(strategy demand.Strategy, from, to int) int
	// maxCompared bounds the nodes with room that are compared for a lone part.
	maxCompared int
	// maxRepacked bounds the nodes of a gang whose parts the scorer may move elsewhere.
	maxRepacked int
	// isGreedy is set if a failure of the cheap methods ends the attempt. That failure proves nothing.
	isGreedy bool
	// isOnSpareRoom is set if the nodes have only what their free cards do not need.
	isOnSpareRoom bool
	// sharedBy, unless zero, is the number of selections that share the steps for choosing.
	sharedBy int
}

// shares is the number of equal shares into which the steps for choosing are divided.
func (o Objective) shares() int64 { return int64(max(o.sharedBy, 1)) }

var (
	// BestFit follows the claim's strategy, and then the scorer. It is for holds that will be granted.
	BestFit = Objective{gain: strategyGain, maxCompared: math.MaxInt, maxRepacked: maxRepackedNodes}
	// FirstFit accepts the first placement that obeys the claim's strict rules.
	FirstFit = Objective{gain: func(demand.Strategy, int, int) int { return 0 }, maxCompared: 1}
)

// Solve finds holds for every part.
func (p Problem) Solve(objective Objective) Result {
	p.objective = objective
	if !p.simplifyQuota() {
		return p.Steps.Failure()
	}
	parts, found := p.arrange()
	if !found {
		return p.Steps.Failure()
	}
	return Result{Fits, parts}
}

// Decide tells whether the parts fit. Where counting settles that, it finds no holds.
func (p Problem) Decide() Outcome {
	if !p.IsCountable() {
		return p.Solve(FirstFit).Outcome
	}
	if shape := p.Shapes[0]; p.MostParts(shape) < shape.Count() {
		return p.Steps.Failure().Outcome
	}
	return Fits
}

// SolveOnOneNode is the quick path for a small claim on a large fleet. The problem
// must have a Sampler, and its Nodes must be the ledger's own, over all time: only those
// that are tried get viewed for the window. Reporting false proves nothing.
func (p Problem) SolveOnOneNode() ([]PlacedPart, bool) {
	if p.Arranger != nil && !p.Arranger.NarrowToBest(&p) {
		return nil, false
	}
	if slices.ContainsFunc(p.Shapes, (*Shape).WantsSlice) || !p.simplifyQuota() || !p.suitsOneNode() {
		return nil, false
	}
	picker := p.newPicker(loadOf(p.Shapes), nil)
	if picker.needsFullScanAfterSample() {
		picker.tryViewed(p.Nodes)
	}
	if picker.best.impact == strandsCards {
		picker.tryThoseWithoutIdleCards()
	}
	if picker.assignments == nil {
		return nil, false
	}
	return holdsFor(picker.assignments), true
}

// Keep records a part that stays where it is, so that the claim's rules and quota take
// it into account. It reports whether the quota allows it. Nodes must already count its holds.
func (p *Problem) Keep(part PlacedPart) bool {
	for i := range part.Holds {
		h := &part.Holds[i]
		s := p.Nodes.StateOf(h)
		if s == nil {
			continue
		}
		if !part.SpansHosts() {
			if p.kept == nil {
				p.kept = map[*ledger.Node]bool{}
			}
			p.kept[s.Node] = true
		}
		rest, affordable := p.Quota.afterHold(s.Node, h)
		p.Quota = rest
		if !affordable {
			return false
		}
	}
	return true
}

// simplifyQuota reports whether the quota could cover the parts. If their cost is the
// same wherever they go, that is the whole answer, so it drops the quota from the problem.
func (p *Problem) simplifyQuota() bool {
	if !p.Quota.CouldCover(p.Shapes) {
		return false
	}
	if !p.Quota.DependsOnPlacement(p.Shapes) {
		p.Quota = Allowance{}
	}
	return true
}

// assignAll assigns every part to one node each. Reporting false proves that they
// do not fit, unless the steps have run out.
func (p *Problem) assignAll() ([]assignment, bool) {
	if len(p.Shapes) == 0 {
		return nil, true
	}
	if p.suitsOneNode() {
		assignments := p.pickOneNode()
		if assignments != nil || CountParts(p.Shapes) == 1 {
			return assignments, assignments != nil
		}
	}

	d := p.newDomain()
	if d == nil {
		return nil, false
	}
	best := d.placeGreedily()
	if best == nil && !p.objective.isGreedy && d.eachShapeFits() {
		best = d.search(p.nodeLimits())
	}
	if best == nil {
		return nil, false
	}
	if !p.objective.isGreedy {
		best = p.improve(best)
	}
	return p.repack(best), true
}

// suitsOneNode reports whether a placement on a single node, if there is one, is the best.
func (p *Problem) suitsOneNode() bool {
	if len(p.Shapes) == 0 || len(p.kept) > 0 {
		return false
	}
	return CountParts(p.Shapes) == 1 || p.packs()
}

// pickOneNode finds the best node for all the parts together. It never misses one for a lone part.
func (p *Problem) pickOneNode() []assignment {
	picker := p.newPicker(loadOf(p.Shapes), nil)
	if picker.needsFullScanAfterSample() {
		picker.tryEach(p.Nodes, p.objective.maxCompared)
	}
	return picker.assignments
}

// layout is an assignment of every part, within one domain.
type layout struct {
	domain      *domain
	assignments []assignment
	// opened counts the nodes that it uses, and that the claim was not on before.
	opened int
}

func (d *domain) newLayout(assignments []assignment) *layout {
	opened := map[*ledger.Node]bool{}
	for _, a := range assignments {
		if !d.problem.kept[a.state.Node] {
			opened[a.state.Node] = true
		}
	}
	return &layout{d, assignments, len(opened)}
}

// canImprove reports whether the bound of its domain leaves room for a better layout.
func (p *Problem) canImprove(best *layout) bool {
	return p.objective.gain(p.Strategy, best.opened, best.domain.bestPossible) > 0
}

// improve searches for fewer nodes under PACK and for more under SPREAD, until it has
// proved that there is no better layout or has used its share of the steps.
func (p *Problem) improve(best *layout) *layout {
	if CountParts(p.Shapes) > maxLocalSearch {
		return best // Backtracking alone gains nothing on so many parts.
	}
	p.Steps.Within(p.ImproveSteps()/p.objective.shares(), func() {
		for p.canImprove(best) {
			found := best.domain.search(p.nodeLimitsToBeat(best.opened))
			if found == nil {
				return
			}
			best = found
		}
	})
	return best
}

// ImproveSteps is the budget for looking for a better placement once there is one.
func (p *Problem) ImproveSteps() int64 {
	if CountParts(p.Shapes) <= SmallClaim {
		return improveSmallSteps
	}
	return improveLargeSteps
}
