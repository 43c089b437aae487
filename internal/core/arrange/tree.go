package arrange

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

// stepsToEnterNode is the cost, for each level, of finding a node's domain and adding the node to it.
const stepsToEnterNode = solve.StepsToVisit

// domain is the nodes that share their values down to one level of the topology. The root has all of them.
// Only nodes that can take a part count, but the domains of kept parts are in the tree whatever they have.
type domain struct {
	parent *domain
	depth  int // the index of its level, or -1 for the root
	value  string
	// children are in the order of their values. At the narrowest level there are none, and states has the
	// indexes of the domain's states in the problem.
	children []*domain
	byValue  map[string]*domain
	states   []int

	// free is the room of all its nodes. room is the same, but for what the rules on groups leave unusable.
	free, room room
	// nodes counts the nodes that no kept part is on, and largestNode has the most that any of them has.
	nodes       int
	largestNode room
	// onKeptNodes is the room of the other nodes.
	onKeptNodes room
	isKept      bool
}

// buildTree sorts the problem's nodes into their domains.
func (s *search) buildTree() {
	s.root = &domain{depth: -1}
	index := 0
	for states := range ledger.Runs(s.problem.Nodes, func(a, b *ledger.NodeState) bool { return a.Node == b.Node }) {
		if r := s.meter.roomOn(states); r[dimParts] > 0 {
			s.enter(states[0].Node, &r, index, len(states))
		}
		index += len(states)
	}
}

// enter adds a node to the tree, given its room, the index of its first state and the number of its states.
func (s *search) enter(n *ledger.Node, r *room, first, states int) {
	s.problem.Steps.Spend(len(s.levels) * stepsToEnterNode)
	leaf := s.narrowestDomainOf(n)
	if leaf.depth < len(s.levels)-1 {
		return
	}
	for i := range states {
		leaf.states = append(leaf.states, first+i)
	}
	leaf.free.add(r)
	if s.problem.IsKept(n) {
		leaf.onKeptNodes.add(r)
	} else {
		leaf.nodes++
		leaf.largestNode.raiseTo(r)
	}
}

// narrowestDomainOf follows a node's values down the tree for as long as it has any, and makes the domains that
// are missing.
func (s *search) narrowestDomainOf(n *ledger.Node) *domain {
	d := s.root
	for depth, level := range s.levels {
		value := n.Value(level.Attribute)
		if value == "" {
			break
		}
		child := d.byValue[value]
		if child == nil {
			child = d.addChild(depth, value)
		}
		d = child
	}
	return d
}

func (d *domain) addChild(depth int, value string) *domain {
	child := &domain{parent: d, depth: depth, value: value}
	if d.byValue == nil {
		d.byValue = map[string]*domain{}
	}
	d.byValue[value] = child
	d.children = append(d.children, child)
	return child
}

// markKept marks the domains that kept parts are in.
func (s *search) markKept(kept []ledger.PlacedNode) {
	for _, k := range kept {
		for d := s.narrowestDomainOf(k.Node); d != s.root; d = d.parent {
			d.isKept = true
			level := &s.levels[d.depth]
			if group := level.GroupOf(k.Rank); level.keptGroups[group] == nil {
				level.keptGroups[group] = d
			}
		}
	}
}

// sumUp gives a domain the sums of all that is below it, and applies its level's rule on groups.
func (s *search) sumUp(d *domain) {
	slices.SortFunc(d.children, func(a, b *domain) int { return strings.Compare(a.value, b.value) })
	d.room = d.free
	for _, child := range d.children {
		s.sumUp(child)
		d.free.add(&child.free)
		d.room.add(&child.room)
		d.nodes += child.nodes
		d.largestNode.raiseTo(&child.largestNode)
		d.onKeptNodes.add(&child.onKeptNodes)
	}
	if d == s.root || d.isKept || !s.meter.countsParts {
		return
	}
	level := s.levels[d.depth]
	size := int64(level.GroupSize)
	groups := d.room[dimParts] / size
	if level.Rule == demand.Distinct {
		groups = min(groups, 1)
	}
	d.room.limitParts(groups * size)
}

func childrenOf(domains []*domain) []*domain {
	var children []*domain
	for _, d := range domains {
		children = append(children, d.children...)
	}
	return children
}

func roomOf(domains []*domain) room {
	var total room
	for _, d := range domains {
		total.add(&d.room)
	}
	return total
}

// nodesIn lists the states in some domains, in the order of the problem's.
func (s *search) nodesIn(domains []*domain) ledger.Scope {
	var indexes []int
	for ; len(domains) > 0; domains = childrenOf(domains) {
		for _, d := range domains {
			indexes = append(indexes, d.states...)
		}
	}
	slices.Sort(indexes)
	s.problem.Steps.Spend(len(indexes))
	nodes := make(ledger.Scope, len(indexes))
	for i, index := range indexes {
		nodes[i] = s.problem.Nodes[index]
	}
	return nodes
}

// conditions are those that only the nodes of a domain meet.
func (s *search) conditions(d *domain) []where.Condition {
	var conditions []where.Condition
	for ; d != s.root; d = d.parent {
		attribute := s.levels[d.depth].Attribute
		inDomain := where.Condition{Attribute: attribute, Operator: where.Equal, Values: []string{d.value}}
		conditions = append(conditions, inDomain)
	}
	return conditions
}
