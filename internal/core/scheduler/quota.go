package scheduler

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// allowance is what the project's quota leaves for the request throughout its window.
func (s *Scheduler) allowance() solve.Allowance {
	var least solve.Allowance
	for _, account := range s.accounts() {
		least = least.Least(s.allowanceIn(account))
	}
	return least
}

// accounts lists the accounts against which the request counts.
func (s *Scheduler) accounts() []*ledger.Account {
	if s.request.Group != "" {
		return nil
	}
	return s.ledger.Accounts(s.request.Project, s.request.Demand.Lease.Preemptible)
}

// affords reports whether the allowance covers some holds.
func (s *Scheduler) affords(holds []api.Hold) bool {
	allowance := s.allowance()
	if !allowance.Bounded() {
		return true
	}
	for r, amount := range s.ledger.UsageOf(holds, ledger.ChargeHeld) {
		if amount > allowance.LeftOf(r) {
			return false
		}
	}
	return true
}

func (s *Scheduler) allowanceIn(account *ledger.Account) solve.Allowance {
	if s.request.Replaces != "" {
		return s.allowanceForEdit(account)
	}

	// The running totals ignore time, so they may leave too little. They spare a sweep over the
	// project's claims if they are exact, or if they leave enough wherever the parts go.
	waiters := s.waitersIn(account, s.view.span)
	kept := ledger.PeakUsage(waiters, s.ledger.Held)
	total := func(r ledger.Resource) int64 { return ledger.Sum(account.TotalExcept(r, nil), kept[r]) }
	byTotals := newAllowance(account.Quota(), nil, total)
	if len(waiters) == 0 && account.AllHeldAtOnce(s.view.span) {
		return byTotals
	}
	shapes := solve.AllShapes(s.request.Demand)
	if byTotals.CouldCover(shapes) && !byTotals.DependsOnPlacement(shapes) {
		return byTotals
	}
	others := ledger.PeakUsage(s.othersIn(account, s.view.span), s.ledger.Held)
	return AllowanceBeside(account.Quota(), others)
}

// AllowanceBeside is what a quota leaves beside some usage.
func AllowanceBeside(quota demand.Quota, used ledger.Usage) solve.Allowance {
	return newAllowance(quota, nil, func(r ledger.Resource) int64 { return used[r] })
}

// allowanceForEdit lets a claim keep what it has, for as long as it has it, even if the quota
// has been lowered since. Any time that the edit adds must fit in the quota. For that,
// hardware that whole instances have gained since their grants does not count.
func (s *Scheduler) allowanceForEdit(account *ledger.Account) solve.Allowance {
	quota := account.Quota()
	var oldHolds []api.Hold
	if old := s.ledger.Claim(s.request.Replaces); old != nil && account.Counts(old) {
		oldHolds = old.Holds
	}
	had := s.ledger.UsageOf(oldHolds, ledger.ChargeHeld)
	others := ledger.PeakUsage(s.othersIn(account, s.view.span), s.ledger.Held)
	allowance := newAllowance(quota, had.Resources(), func(r ledger.Resource) int64 { return others[r] })
	for i, r := range allowance.Resources {
		allowance.Left[i] = max(allowance.Left[i], had[r])
	}
	for _, added := range s.view.added {
		wasGranted := s.ledger.UsageOf(oldHolds, ledger.ChargeGranted)
		othersThen := ledger.PeakUsage(s.othersIn(account, added), s.ledger.Granted)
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
		if _, isAccelerator := catalog.Lookup(model); !isAccelerator {
			resources = append(resources, ledger.SeatsOf(model))
		}
	}
	for _, typeName := range slices.Sorted(maps.Keys(quota.InstancesByType)) {
		resources = append(resources, ledger.InstancesOf(typeName))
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

// othersIn lists the other claims that count against an account during a span, tentative ones included.
func (s *Scheduler) othersIn(account *ledger.Account, span ledger.Span) []*ledger.Claim {
	claims := append(account.ClaimsDuring(span, s.request.Replaces), s.waitersIn(account, span)...)
	if s.view.backfill != nil {
		for c := range account.StartingBefore(span.End) {
			if renewals := c.Renewals(); renewals != nil && c.Span().End < span.End && s.view.backfill.Outlasts(c) {
				claims = append(claims, renewals)
			}
		}
	}
	s.steps.Spend(len(claims) * solve.StepsToAssign)
	return claims
}

// waitersIn lists the waiters whose backfill holds count against an account during a span.
func (s *Scheduler) waitersIn(account *ledger.Account, span ledger.Span) []*ledger.Claim {
	if s.view.backfill == nil {
		return nil
	}
	var waiters []*ledger.Claim
	for _, c := range s.view.backfill.Of(s.request.Project) {
		if account.Counts(c) && c.Span().Overlaps(span) {
			waiters = append(waiters, c)
		}
	}
	return waiters
}
