package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// preferLongestIdle exchanges each newly placed whole instance of a type that needs cleaning for the equal one
// whose last holder left first. That spreads the wear. It keeps every rule, because a whole instance has no other
// part on it, and equal instances count the same against a quota.
func (s *Scheduler) preferLongestIdle(parts []solve.PlacedPart, nodes ledger.Scope) {
	var exchangeable []*solve.PlacedPart
	for i := range parts {
		h := &parts[i].Holds[0]
		if h.Whole && s.scope.StateOf(h).Node.NeedsCleaning && s.view.own[location{h.Instance, 0}] == nil {
			exchangeable = append(exchangeable, &parts[i])
		}
	}
	if exchangeable == nil {
		return
	}

	isUsed := map[string]bool{}
	for _, h := range solve.HoldsOf(parts) {
		isUsed[h.Instance] = true
	}
	idle := s.longestIdleFirst(nodes)
	filters := make([]*ledger.Filter, len(exchangeable))
	for i, part := range exchangeable {
		selector := s.request.Demand.Parts[part.Position].Selector
		filters[i] = ledger.NewFilter(withPreferencesMetBy(selector, s.scope.StateOf(&part.Holds[0]).Node))
	}
	index := idle.Index(filters)
	for i, part := range exchangeable {
		chosen := s.scope.StateOf(&part.Holds[0]).Node
		for _, state := range narrowed(idle, index, filters[i]) {
			other := state.Node
			if compareLastRelease(other, chosen) >= 0 {
				break
			}
			if !isUsed[other.Name] && s.areEqual(other, chosen) && filters[i].Matches(other) {
				isUsed[chosen.Name], isUsed[other.Name] = false, true
				part.Holds = []api.Hold{other.WholeHold()}
				break
			}
		}
	}
}

// narrowed leaves out of some nodes those that their index shows a filter not to match, if few remain.
func narrowed(nodes ledger.Scope, index ledger.ScopeIndex, filter *ledger.Filter) ledger.Scope {
	positions, few := index.Candidates(filter, smallFleet)
	if !few {
		return nodes
	}
	candidates := make(ledger.Scope, len(positions))
	for i, position := range positions {
		candidates[i] = nodes[position]
	}
	return candidates
}

// longestIdleFirst lists the nodes that need cleaning between holders and that the request could have whole.
func (s *Scheduler) longestIdleFirst(nodes ledger.Scope) ledger.Scope {
	var idle ledger.Scope
	for _, state := range nodes {
		if state.Node.NeedsCleaning && !state.Node.OutOfService && s.view.See(state).Free.CanGrantWhole() {
			idle = append(idle, state)
		}
	}
	slices.SortStableFunc(idle, func(a, b *ledger.NodeState) int { return compareLastRelease(a.Node, b.Node) })
	return idle
}

func compareLastRelease(a, b *ledger.Node) int {
	return a.Instance.Condition.LastReleasedAt.Compare(b.Instance.Condition.LastReleasedAt)
}

func (s *Scheduler) areEqual(a, b *ledger.Node) bool {
	topology := s.request.Demand.Topology
	return a.Instance.Type == b.Instance.Type && a.Build == b.Build && a.Domain(topology) == b.Domain(topology)
}

// withPreferencesMetBy turns the preferences that a node meets into conditions.
func withPreferencesMetBy(selector demand.Selector, n *ledger.Node) demand.Selector {
	for i, condition := range selector.Prefer {
		if ledger.NewFilter(demand.Selector{Where: selector.Prefer[i : i+1]}).Matches(n) {
			selector.Where = append(slices.Clip(selector.Where), condition)
		}
	}
	return selector
}
