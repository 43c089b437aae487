package scheduler

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// allowance is what the project's quota leaves for the request throughout its window.
func (s *Scheduler) allowance() solve.Allowance {
	account := s.ledger.Account(s.request.Project)
	if account == nil || s.request.Group != "" {
		return solve.Allowance{}
	}
	if s.request.Replaces != "" {
		return s.allowanceForEdit(account)
	}

	// The running totals ignore time, so they may leave too little. They spare a sweep over the
	// project's claims if they are exact, or if they leave enough wherever the parts go.
	byTotals := newAllowance(account.Quota(), nil, func(r ledger.Resource) int64 { return account.TotalExcept(r, nil) })
	if account.AllHeldAtOnce(s.view.span) {
		return byTotals
	}
	shapes := solve.AllShapes(s.request.Demand)
	if byTotals.CouldCover(shapes) && !byTotals.DependsOnPlacement(shapes) {
		return byTotals
	}
	others := s.peakOfOthers(account, s.view.span, ledger.ChargeHeld)
	return newAllowance(account.Quota(), nil, func(r ledger.Resource) int64 { return others[r] })
}

// allowanceForEdit lets a claim keep what it has, for as long as it has it, even if the quota
// has been lowered since. Any time that the edit adds must fit in the quota. For that,
// hardware that whole instances have gained since their grants does not count.
func (s *Scheduler) allowanceForEdit(account *ledger.Account) solve.Allowance {
	quota := account.Quota()
	oldHolds := s.ledger.HoldsOf(s.request.Replaces)
	had := s.ledger.UsageOf(oldHolds, ledger.ChargeHeld)
	others := s.peakOfOthers(account, s.view.span, ledger.ChargeHeld)
	allowance := newAllowance(quota, had.Resources(), func(r ledger.Resource) int64 { return others[r] })
	for i, r := range allowance.Resources {
		allowance.Left[i] = max(allowance.Left[i], had[r])
	}
	for _, added := range s.view.added {
		wasGranted := s.ledger.UsageOf(oldHolds, ledger.ChargeGranted)
		othersThen := s.peakOfOthers(account, added, ledger.ChargeGranted)
		for i, r := range allowance.Resources {
			leftThen := max(r.Limit(quota)-othersThen[r], 0)
			gained := max(had[r]-wasGranted[r], 0)
			allowance.Left[i] = min(allowance.Left[i], ledger.Sum(leftThen, gained))
		}
	}
	return allowance
}

// newAllowance is what a quota leaves beside what others use. It has an entry for each
// bounded resource among those that the quota names and the extra ones.
func newAllowance(quota demand.Quota, extra []ledger.Resource, used func(ledger.Resource) int64) solve.Allowance {
	resources := []ledger.Resource{ledger.WholeInstances, ledger.CPUMillis, ledger.MemoryBytes}
	for _, model := range slices.Sorted(maps.Keys(quota.Devices)) {
		resources = append(resources, ledger.CardsOf(model))
	}
	for _, r := range extra {
		if !slices.Contains(resources, r) {
			resources = append(resources, r)
		}
	}
	allowance := solve.Allowance{BoundsDevices: quota.Devices != nil}
	for _, r := range resources {
		if limit := r.Limit(quota); limit != demand.Unbounded {
			allowance.Resources = append(allowance.Resources, r)
			allowance.Left = append(allowance.Left, max(limit-used(r), 0))
		}
	}
	return allowance
}

// peakOfOthers is the most that the project's other claims hold at one instant of a span.
func (s *Scheduler) peakOfOthers(account *ledger.Account, span ledger.Span, charger ledger.Charger) ledger.Usage {
	return s.ledger.PeakUsage(s.holdsOfOthers(account, span), charger)
}

func (s *Scheduler) holdsOfOthers(account *ledger.Account, span ledger.Span) []ledger.Entry {
	entries := account.EntriesDuring(span, s.request.Replaces)
	s.steps.Spend(len(entries) * solve.StepsToAssign)
	return entries
}
