package ledger

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Domain names the node's domain at the narrowest of some levels. Names sort by their widest value first.
// It is empty if there are no levels, or the node lacks a value at any of them.
func (n *Node) Domain(levels demand.Topology) string {
	if len(levels) == 1 {
		return n.Value(levels[0].Attribute)
	}
	var name strings.Builder
	for _, level := range levels {
		value := n.Value(level.Attribute)
		if value == "" {
			return ""
		}
		name.WriteString(value)
		name.WriteByte(0) // No value contains a NUL.
	}
	return name.String()
}

// HasValues reports whether the node has a value at every level of a topology.
func (n *Node) HasValues(levels demand.Topology) bool {
	return !slices.ContainsFunc(levels, func(level demand.Level) bool { return n.Value(level.Attribute) == "" })
}

// PlacedNode is a node that the part with a rank is on. See [demand.Demand.Ranks].
type PlacedNode struct {
	Rank int
	Node *Node
}

// Stray is a node that lies where a topology does not allow its part.
type Stray struct {
	PlacedNode
	// Level is the widest level that is broken. Attribute is the one whose value is wrong, which may be a wider one.
	Level     demand.Level
	Attribute string
	// Wanted is the value that the rest of its group has. It is empty if none has any, or if IsShared is set.
	Wanted string
	// IsShared is set if another group has the same domain, and must not.
	IsShared bool
}

// Strays lists the nodes that break a demand's topology, for each level in turn. Where a group lies in several
// domains, most of its nodes are taken to be right. Where that does not decide, those that have not moved are.
func Strays(d *demand.Demand, placed []PlacedNode) []Stray {
	var strays []Stray
	for depth, level := range d.Topology {
		if !level.Forbids() {
			continue
		}
		levels := d.Topology[:depth+1]
		owners := map[string]bool{}
		for _, group := range groupsOf(d, levels, placed) {
			isShared := level.Rule == demand.Distinct && group.domain != "" && owners[group.domain]
			owners[group.domain] = true
			for _, member := range group.members {
				stray := Stray{PlacedNode: member, Level: level, Attribute: level.Attribute}
				if group.domain == "" || member.Node.Domain(levels) != group.domain {
					stray.Attribute, stray.Wanted = firstDifference(levels, member.Node, group.typical)
					strays = append(strays, stray)
				} else if isShared {
					stray.IsShared = true
					strays = append(strays, stray)
				}
			}
		}
	}
	return strays
}

// placedGroup is the nodes of the parts that must share a domain.
type placedGroup struct {
	members []PlacedNode
	// domain is the one in which the group is taken to lie, and typical is a node in it. They are empty and nil if
	// no member is in a domain.
	domain  string
	typical *Node
	// hasMoved is set if no member in that domain is known to have been there at its grant.
	hasMoved bool
}

// groupsOf sorts nodes into the groups of the narrowest of some levels. Groups that have not moved come first.
func groupsOf(d *demand.Demand, levels demand.Topology, placed []PlacedNode) []placedGroup {
	level := levels[len(levels)-1]
	placed = slices.Clone(placed)
	slices.SortStableFunc(placed, func(a, b PlacedNode) int { return a.Rank - b.Rank })
	sameGroup := func(a, b PlacedNode) bool { return level.GroupOf(a.Rank) == level.GroupOf(b.Rank) }
	var unmoved, moved []placedGroup
	for members := range Runs(placed, sameGroup) {
		if group := newPlacedGroup(d, levels, members); group.hasMoved {
			moved = append(moved, group)
		} else {
			unmoved = append(unmoved, group)
		}
	}
	return append(unmoved, moved...)
}

func newPlacedGroup(d *demand.Demand, levels demand.Topology, members []PlacedNode) placedGroup {
	counts := map[string]int{}
	for _, member := range members {
		counts[member.Node.Domain(levels)]++
	}
	delete(counts, "")
	group := placedGroup{members: members, hasMoved: true}
	for _, member := range members {
		domain := member.Node.Domain(levels)
		mayBreakTie := domain != "" && counts[domain] == counts[group.domain] && group.hasMoved
		if counts[domain] > counts[group.domain] {
			group.domain, group.typical = domain, member.Node
			group.hasMoved = !isAsGranted(d, levels, member.Node)
		} else if mayBreakTie && isAsGranted(d, levels, member.Node) {
			group.domain, group.typical = domain, member.Node
			group.hasMoved = false
		}
	}
	return group
}

// isAsGranted reports whether a node is known to have the values that it had when a claim got it.
func isAsGranted(d *demand.Demand, levels demand.Topology, n *Node) bool {
	for _, level := range levels {
		had := d.GrantedWith[n.Name][level.Attribute]
		if canonical, _ := n.values[level.Attribute].valueType.Canonical(had); canonical != n.Value(level.Attribute) {
			return false
		}
	}
	return true
}

// firstDifference is the widest attribute of which a node has no value, or another than a node that may be nil.
// It also returns the other node's value.
func firstDifference(levels demand.Topology, n, other *Node) (attribute, wanted string) {
	for _, level := range levels {
		attribute = level.Attribute
		if other != nil {
			wanted = other.Value(attribute)
		}
		if value := n.Value(attribute); value == "" || (other != nil && value != wanted) {
			break
		}
	}
	return attribute, wanted
}

// topologyDefects has the defect of each hold that breaks a demand's topology, by its part and node.
// The holds must be in the order of their parts.
func (l *Ledger) topologyDefects(holds []api.Hold, d *demand.Demand) map[partOnNode]Defect {
	if d == nil || len(d.Topology) == 0 {
		return nil
	}
	var placed []PlacedNode
	var keys []api.PartKey
	isExempt := d.ExemptRequests()
	for ofPart := range Runs(holds, func(a, b api.Hold) bool { return a.Part == b.Part }) {
		if isExempt[ofPart[0].Part.Request] {
			continue
		}
		for i := range ofPart {
			if s := l.State(ofPart[i].Instance); s != nil {
				placed = append(placed, PlacedNode{len(keys), s.Node})
			}
		}
		keys = append(keys, ofPart[0].Part)
	}
	cause := api.CauseTopology
	if d.Topology.IsColocation() {
		cause = api.CauseColocation
	}
	defects := map[partOnNode]Defect{}
	for _, stray := range slices.Backward(Strays(d, placed)) { // The widest level has the last word.
		defects[partOnNode{keys[stray.Rank], stray.Node}] = Defect{Cause: cause, Stray: &stray}
	}
	return defects
}

type partOnNode struct {
	part api.PartKey
	node *Node
}
