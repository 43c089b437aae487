package scheduler

import (
	"iter"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// giveUpDegraded puts healthy parts that are left over in the place of degraded ones, within each request.
// Under a topology with groups, a whole group takes the place of one that has a degraded part.
func (s *Scheduler) giveUpDegraded(matches []matchedPart, leftOver []*oldPart) {
	if len(s.request.Degraded) == 0 || len(leftOver) == 0 {
		return
	}
	size := s.request.Demand.Topology.LargestGroup()
	oldRanks, ranks := s.request.Before.Ranks(), s.request.Demand.Ranks()
	isDegraded := func(old *oldPart) bool { return s.request.Degraded[old.part.Key] != 0 }
	var spare [][]*oldPart
	for group := range inGroups(leftOver, size, func(old *oldPart) int { return oldRanks[old.position] }) {
		if !slices.ContainsFunc(group, isDegraded) {
			spare = append(spare, group)
		}
	}

	inOrder := make([]*matchedPart, len(matches))
	for i := range matches {
		inOrder[i] = &matches[i]
	}
	slices.SortFunc(inOrder, func(a, b *matchedPart) int { return a.position - b.position })
	for group := range inGroups(inOrder, size, func(m *matchedPart) int { return ranks[m.position] }) {
		hasDegraded := slices.ContainsFunc(group, func(m *matchedPart) bool { return isDegraded(m.old) })
		if !hasDegraded || !s.steps.Spend(len(leftOver)) {
			continue
		}
		at := slices.IndexFunc(spare, func(other []*oldPart) bool { return slices.EqualFunc(other, group, canStandIn) })
		if at < 0 {
			continue
		}
		for i, m := range group {
			m.old = spare[at][i]
		}
		spare = slices.Delete(spare, at, at+1)
	}
}

// inGroups yields some parts in their groups of a size. A part that is exempt from the topology is a group by itself.
func inGroups[P any](parts []P, size int, rankOf func(P) int) iter.Seq[[]P] {
	byRank := slices.SortedStableFunc(slices.Values(parts), func(a, b P) int { return rankOf(a) - rankOf(b) })
	return ledger.Runs(byRank, func(a, b P) bool {
		return min(rankOf(a), rankOf(b)) != demand.NoRank && rankOf(a)/size == rankOf(b)/size
	})
}

// canStandIn reports whether a part that is left over can take the place of a matched one.
func canStandIn(leftOver *oldPart, m *matchedPart) bool {
	sameRequest := leftOver.part.Key.Request == m.old.part.Key.Request
	return m.old.inner == nil && sameRequest && leftOver.part.SameShape(m.old.part)
}
