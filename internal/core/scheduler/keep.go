package scheduler

import (
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// maxSubsetParts is how many movable parts are few enough to try every subset of. That is 1,023 tries at most.
const maxSubsetParts = 10

// setsToKeep yields sets of the movable parts to leave in place, the largest first. It
// never yields the empty set.
func (plan editPlan) setsToKeep(d demand.Demand, nodes ledger.Scope) iter.Seq[[]solve.PlacedPart] {
	if len(plan.movable) <= maxSubsetParts {
		return plan.everySubset
	}
	// With more parts, it moves the last 0, 1, 3, 7 and so on of each compatible set.
	return func(yield func([]solve.PlacedPart) bool) {
		sets := plan.compatibleSets(d, nodes)
		if len(sets) > 1 && !yield(plan.movableParts()) {
			return // Under unchanged rules all may stay, even if their nodes' attributes have come to differ.
		}
		for moved := 0; moved < len(plan.movable); moved = 2*moved + 1 {
			for _, set := range sets {
				if moved < len(set) && !yield(set[:len(set)-moved]) {
					return
				}
			}
		}
	}
}

func (plan editPlan) movableParts() []solve.PlacedPart {
	parts := make([]solve.PlacedPart, len(plan.movable))
	for i, m := range plan.movable {
		parts[i] = m.part
	}
	return parts
}

func (plan editPlan) everySubset(yield func([]solve.PlacedPart) bool) {
	for size := len(plan.movable); size > 0; size-- {
		for mask := range uint(1) << len(plan.movable) {
			if bits.OnesCount(mask) != size {
				continue
			}
			var staying []solve.PlacedPart
			for i, m := range plan.movable {
				if mask&(1<<i) != 0 {
					staying = append(staying, m.part)
				}
			}
			if !yield(staying) {
				return
			}
		}
	}
}

// compatibleSets sorts the movable parts into sets that the rules allow to stay together, the largest first.
// The sets are only candidates, which obeysRules checks. A poor set moves more parts than it had to.
func (plan editPlan) compatibleSets(d demand.Demand, nodes ledger.Scope) [][]solve.PlacedPart {
	occupied := map[string]bool{}
	for _, p := range plan.pinned {
		occupied[p.Holds[0].Instance] = true
	}
	byKey := map[string][]solve.PlacedPart{}
	groups := newGroupDomains(d.Topology)
	ranks := d.Ranks()
	var inEverySet []solve.PlacedPart
	for _, m := range plan.movable {
		rank := ranks[m.part.Position]
		key := m.node.Domain(d.Topology.Shared())
		if d.Strategy == demand.StrictPack {
			key = m.node.Name
		}
		sharesNode := d.Strategy == demand.StrictSpread && occupied[m.node.Name]
		if sharesNode || (rank != demand.NoRank && !groups.admit(key, rank, m.node)) {
			continue
		}
		occupied[m.node.Name] = true
		if rank == demand.NoRank && d.Strategy != demand.StrictPack {
			inEverySet = append(inEverySet, m.part)
		} else {
			byKey[key] = append(byKey[key], m.part)
		}
	}
	var sets [][]solve.PlacedPart
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		sets = append(sets, splitByModels(d, nodes, slices.Concat(inEverySet, byKey[key]))...)
	}
	if sets == nil {
		sets = splitByModels(d, nodes, inEverySet)
	}
	slices.SortStableFunc(sets, func(a, b []solve.PlacedPart) int { return len(b) - len(a) })
	return sets
}

// groupDomains records the domain that each group of a topology has in each set, and the group that each domain has.
type groupDomains struct {
	topology demand.Topology
	domains  map[groupInSet]string
	isTaken  map[string]bool
}

type groupInSet struct {
	set          string
	depth, group int
}

func newGroupDomains(topology demand.Topology) groupDomains {
	return groupDomains{topology, map[groupInSet]string{}, map[string]bool{}}
}

// admit adds a part to a set if the parts that came before allow it to stay, and reports whether they do.
func (g groupDomains) admit(set string, rank int, node *ledger.Node) bool {
	if !node.HasValues(g.topology) {
		return false
	}
	joined := map[groupInSet]string{}
	for depth, level := range g.topology {
		group := groupInSet{set, depth, level.GroupOf(rank)}
		domain := node.Domain(g.topology[:depth+1])
		had, hasDomain := g.domains[group]
		if (hasDomain && had != domain) || (!hasDomain && level.Rule == demand.Distinct && g.isTaken[domain]) {
			return false
		}
		joined[group] = domain
	}
	for group, domain := range joined {
		g.domains[group] = domain
		g.isTaken[domain] = true
	}
	return true
}
