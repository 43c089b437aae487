package scheduler

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// giveUpDegraded puts healthy parts that are left over in the place of degraded ones, within each request.
// Under a topology with groups, a whole group takes the place of one that has a degraded part.
func (s *Scheduler) giveUpDegraded(matches []matchedPart, leftOver []*oldPart) {
	if len(s.request.Degraded) == 0 || len(leftOver) == 0 {
		return
	}
	size := s.request.Demand.Topology.LargestGroup()
	isDegraded := func(old *oldPart) bool { return s.request.Degraded[old.part.Key] != 0 }
	var spare [][]*oldPart
	for group := range ledger.Runs(leftOver, func(a, b *oldPart) bool { return a.position/size == b.position/size }) {
		if !slices.ContainsFunc(group, isDegraded) {
			spare = append(spare, group)
		}
	}

	inOrder := make([]*matchedPart, len(matches))
	for i := range matches {
		inOrder[i] = &matches[i]
	}
	slices.SortFunc(inOrder, func(a, b *matchedPart) int { return a.position - b.position })
	for group := range ledger.Runs(inOrder, func(a, b *matchedPart) bool { return a.position/size == b.position/size }) {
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

// canStandIn reports whether a part that is left over can take the place of a matched one.
func canStandIn(leftOver *oldPart, m *matchedPart) bool {
	sameRequest := leftOver.part.Key.Request == m.old.part.Key.Request
	return m.old.inner == nil && sameRequest && leftOver.part.SameShape(m.old.part)
}
