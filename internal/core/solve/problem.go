// Package solve puts the parts of a claim onto free space. It knows nothing of time, of the queue or of messages: a
// [Problem] has nodes as they are during one window. Package models chooses the models before it, and an [Arranger]
// chooses among domains and preferences.
//
// The parts come as shapes (shape.go), whose cards are needs (need.go). A [Fitter] fits one part on one node
// (fit.go), within an [Allowance] of quota.
//
// Placing them all is vector bin packing, so no method is always quick. A claim with many narrow selectors is first
// divided by the nodes that they select (independent.go), and TPU slices that span hosts are chosen (slice.go).
// For the rest, Solve tries cheap methods first:
//
//  1. For a lone part, or a gang that one node can take, it compares nodes directly (pick.go).
//  2. It fills nodes greedily (greedy.go), or matches parts to nodes to spread them (matching.go).
//  3. For a large claim, it runs a local search (localsearch.go).
//  4. It backtracks through every placement, with bounds and symmetry breaking (search.go).
//
// It then improves the number of nodes for the strategy (layout.go), lets a [Scorer] choose among nodes that are
// equally good (repack.go), and keeps work without cards off the CPU and memory that idle cards need (idlecards.go).
//
// It finds a placement whenever one exists, unless its [Budget] runs out, which it reports as [Undecided] and never
// as a lack of room.
package solve

import (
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
	// isGreedy is set by [Problem.Greedily], and isOnSpareRoom by [Problem.OnSpareRoom].
	isGreedy, isOnSpareRoom bool
	// selections is the number of selections into which the claim has been divided, or 0.
	selections int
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
type Objective uint8

const (
	// FirstFit accepts the first placement that obeys the claim's strict rules.
	FirstFit Objective = iota
	// BestFit follows the claim's strategy, and then the scorer. It is for holds that will be granted.
	BestFit
)

// WantsBest reports whether the problem is being solved for [BestFit].
func (p *Problem) WantsBest() bool { return p.objective == BestFit }

// Solve finds holds for every part.
func (p Problem) Solve(objective Objective) Result {
	p.objective = objective
	if !p.simplifyQuota() {
		return p.Steps.Failure()
	}
	place := Problem.Place
	if p.Arranger != nil {
		place = p.Arranger.Arrange
	}
	parts, found := place(p)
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

	hosts := p.newHostSet()
	if hosts == nil {
		return nil, false
	}
	best := hosts.placeGreedily()
	if best == nil && !p.isGreedy && hosts.eachShapeFits() {
		best = hosts.search(p.nodeLimits())
	}
	if best == nil {
		return nil, false
	}
	if !p.isGreedy {
		best = hosts.improve(best)
	}
	return hosts.repack(best.assignments), true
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
		picker.tryEach(p.Nodes)
	}
	return picker.assignments
}
