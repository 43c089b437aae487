package arrange

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// orderByDomain exchanges the holds of equal parts, so that those in one domain are neighbours. It moves the
// largest groups first, and moves smaller ones only within the domains of the larger, so every rule still holds.
func orderByDomain(p *solve.Problem, topology demand.Topology, parts []solve.PlacedPart) {
	slices.SortFunc(parts, func(a, b solve.PlacedPart) int { return a.Position - b.Position })
	o := orderer{problem: p, topology: topology, shapeAt: map[int]int{}}
	for i, sh := range p.Shapes {
		for _, position := range sh.Positions() {
			o.shapeAt[position] = i
		}
	}
	var wider demand.Topology
	for depth, level := range topology {
		if level.GroupSize > 1 {
			o.sortGroups(parts, level.GroupSize, wider)
			wider = topology[:depth+1]
		}
	}
	o.sortGroups(parts, 1, wider)
}

type orderer struct {
	problem  *solve.Problem
	topology demand.Topology
	// shapeAt has the index of the shape of the part at each position.
	shapeAt map[int]int
}

// placedGroup is the holds of consecutive parts.
type placedGroup struct {
	holds  [][]api.Hold
	domain string // of the first hold
}

// sortGroups sorts by their domains the groups of a size that have equal parts, and lie in one domain at some
// wider levels. It passes over the groups that have kept parts.
func (o orderer) sortGroups(parts []solve.PlacedPart, size int, wider demand.Topology) {
	exchangeable := map[string][][]solve.PlacedPart{}
	sameGroup := func(a, b solve.PlacedPart) bool { return a.Position/size == b.Position/size }
	for group := range ledger.Runs(parts, sameGroup) {
		if len(group) < size {
			continue
		}
		key := []byte(o.nodeOf(group[0]).Domain(wider))
		for _, part := range group {
			key = strconv.AppendInt(append(key, 0), int64(o.shapeAt[part.Position]), 10)
		}
		exchangeable[string(key)] = append(exchangeable[string(key)], group)
	}
	for _, groups := range exchangeable {
		sorted := make([]placedGroup, len(groups))
		for i, group := range groups {
			sorted[i].domain = o.nodeOf(group[0]).Domain(o.topology)
			for _, part := range group {
				sorted[i].holds = append(sorted[i].holds, part.Holds)
			}
		}
		slices.SortStableFunc(sorted, func(a, b placedGroup) int {
			return cmp.Or(
				strings.Compare(a.domain, b.domain),
				strings.Compare(a.holds[0][0].Instance, b.holds[0][0].Instance),
			)
		})
		for i, group := range groups {
			for j := range group {
				group[j].Holds = sorted[i].holds[j]
			}
		}
	}
}

func (o orderer) nodeOf(part solve.PlacedPart) *ledger.Node {
	return o.problem.Nodes.StateOf(&part.Holds[0]).Node
}
