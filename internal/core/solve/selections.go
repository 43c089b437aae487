package solve

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// A selector is narrow if it selects at most one node in narrowRatio, or at most narrowNodes nodes. Listing the
// nodes of a broader one would take much memory and save little. Both numbers were chosen by hand.
const (
	narrowRatio = 8
	narrowNodes = 128
)

// Selection is some shapes, and the nodes that their selectors could match. Going through a claim selection by
// selection spares testing each of its shapes against every node of a fleet.
type Selection struct {
	// Shapes has the largest first.
	Shapes []*Shape
	Nodes  ledger.Scope
}

// Selections groups shapes by the nodes that they select, those with the fewest nodes first. The shapes whose
// selectors are not narrow come last, with all the nodes. So do all the shapes if they are few.
func Selections(shapes []*Shape, nodes ledger.Scope, steps *Budget) []Selection {
	hasSelector := func(sh *Shape) bool { return len(sh.Filter.Conditions) > 0 }
	if len(shapes) <= SmallClaim || !slices.ContainsFunc(shapes, hasSelector) {
		return []Selection{{shapes, nodes}}
	}
	steps.Spend(len(nodes) * StepsToVisit)
	narrow, broad := splitNarrowFromBroad(shapes, nodes)

	var selections []Selection
	slices.SortStableFunc(narrow, narrowShape.compare)
	for run := range ledger.Runs(narrow, func(a, b narrowShape) bool { return a.compare(b) == 0 }) {
		var selection Selection
		for _, n := range run {
			selection.Shapes = append(selection.Shapes, n.shape)
		}
		for _, position := range run[0].positions {
			selection.Nodes = append(selection.Nodes, nodes[position])
		}
		steps.Spend(len(selection.Shapes)*StepsToAssign + len(selection.Nodes))
		selections = append(selections, selection)
	}
	if broad != nil {
		selections = append(selections, Selection{broad, nodes})
	}
	return selections
}

// narrowShape is a shape, and the positions of the nodes that its selector could match.
type narrowShape struct {
	shape     *Shape
	positions []int
}

func (a narrowShape) compare(b narrowShape) int {
	if a.shape.Filter == b.shape.Filter {
		return 0 // This only spares the comparison below.
	}
	return cmp.Or(len(a.positions)-len(b.positions), slices.Compare(a.positions, b.positions))
}

// splitNarrowFromBroad divides shapes into those whose selectors are narrow, and the others.
func splitNarrowFromBroad(shapes []*Shape, nodes ledger.Scope) (narrow []narrowShape, broad []*Shape) {
	var filters []*ledger.Filter
	isListed := map[*ledger.Filter]bool{}
	for _, sh := range shapes {
		if !isListed[sh.Filter] {
			isListed[sh.Filter] = true
			filters = append(filters, sh.Filter)
		}
	}
	index := nodes.Index(filters)
	candidates := map[*ledger.Filter][]int{}
	for _, filter := range filters {
		if positions, isNarrow := index.Candidates(filter, max(len(nodes)/narrowRatio, narrowNodes)); isNarrow {
			candidates[filter] = positions
		}
	}
	for _, sh := range shapes {
		if positions, isNarrow := candidates[sh.Filter]; isNarrow {
			narrow = append(narrow, narrowShape{sh, positions})
		} else {
			broad = append(broad, sh)
		}
	}
	return narrow, broad
}

// NodesFor lists nodes in the order of their scope. A node is listed if it passes a test together with the shapes of
// any selection that has it.
func NodesFor(selections []Selection, passes func(*ledger.NodeState, []*Shape) bool) ledger.Scope {
	var nodes ledger.Scope
	for _, selection := range selections {
		for _, s := range selection.Nodes {
			if passes(s, selection.Shapes) {
				nodes = append(nodes, s)
			}
		}
	}
	if len(selections) > 1 {
		return inScopeOrder(nodes)
	}
	return nodes
}

// inScopeOrder sorts states of one scope, and drops the repeats.
func inScopeOrder(nodes ledger.Scope) ledger.Scope {
	slices.SortFunc(nodes, ledger.CompareNames)
	return slices.Compact(nodes)
}

// Selections groups the problem's shapes by the nodes that they select.
func (p *Problem) Selections() []Selection { return Selections(p.Shapes, p.Nodes, p.Steps) }

// CandidateNodes lists the nodes that can take some part.
func (p *Problem) CandidateNodes() ledger.Scope {
	fitter := p.newFitter()
	return NodesFor(p.Selections(), func(s *ledger.NodeState, shapes []*Shape) bool {
		return p.Steps.Spend(StepsToVisit) && !p.BarredByKept(s) && fitter.TakesAny(s, shapes)
	})
}

// Only is the problem of placing just the parts of one of its selections.
func (p Problem) Only(selection Selection) Problem {
	if len(selection.Nodes) < len(p.Nodes) {
		p.Sampler = nil // Its index has the whole fleet.
	}
	p.Shapes = selection.Shapes
	p.Nodes = selection.Nodes
	return p
}
