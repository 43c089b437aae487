package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// QuotaUse is what one placement of a request would take, beside what its project has.
type QuotaUse struct {
	// Account is the bound that the request exceeds, and Allowance what that leaves.
	Account   *ledger.Account
	Allowance solve.Allowance
	// Needed is the usage of the placement.
	Needed ledger.Usage
	// Others has the account's other claims during the window, and OthersPeak their peak usage.
	Others     []*ledger.Claim
	OthersPeak ledger.Usage
}

// OverQuota gives the numbers for each resource of which a placement would take too much.
func (e Explainer) OverQuota(use QuotaUse) Refusal {
	project := e.Request.Project
	r := refusalf(api.OverQuota, "Over quota",
		"This claim would take the project %s past its quota.", spell.Quote(project))
	quota := use.Account.Quota()
	bound, others := "the quota is", "other claims"
	if use.Account.LeavesOutPreemptible() {
		others = "other claims that are not pre-emptible"
	} else if !quota.Equal(e.Ledger.Quota(project)) {
		bound = "the quota with what it may borrow is"
	}
	var exceeded []ledger.Resource
	for _, resource := range use.Needed.Resources() {
		needed := use.Needed[resource]
		left := use.Allowance.LeftOf(resource)
		if needed <= left {
			continue
		}
		exceeded = append(exceeded, resource)
		r.Facts.Shortfall = append(r.Facts.Shortfall, quotaShortfall(resource, needed, left))
		r.Findings = append(r.Findings, fmt.Sprintf("%s: %s %s, %s hold %s, and this one needs %s.",
			quotaField(resource), bound, formatResource(resource, resource.Limit(quota)),
			others, formatResource(resource, use.OthersPeak[resource]), formatResource(resource, needed)))
	}
	r.Facts.Blockers = e.blockers(e.claimsCharged(use.Others, exceeded))

	r.NextStep = "Ask for less, release another claim of the project, or have its quota raised."
	if use.Allowance.DependsOnPlacement(solve.AllShapes(e.Request.Demand)) {
		r.NextStep = "That is for one placement, and no other stays within the quota either. " +
			"A whole instance counts with all its cores, memory and cards. " + e.streamsNote() + r.NextStep
	}
	if slices.Contains(exceeded, ledger.WholeInstances) && len(quota.InstancesByType) > 0 {
		r.NextStep = "Whole instances of every type count against instances, " +
			"also those that instances_by_type lists. " + r.NextStep
	}
	if use.Account.LeavesOutPreemptible() {
		r.NextStep += " A pre-emptible claim may borrow beyond the quota."
		r.Hints = []api.Hint{{ID: api.HintMakePreemptible, Field: api.Root.Field("preemptible")}}
	}
	return r
}

// quotaField names the field of a quota that bounds a resource.
func quotaField(r ledger.Resource) string {
	if r.IsType() {
		return r.Name + " of " + spell.Quote(r.Key)
	}
	return cmp.Or(r.Model, r.Key, r.Name)
}

// streamsNote explains a number of cards that is larger than the request's fractions.
func (e Explainer) streamsNote() string {
	hasStreams := func(n demand.DeviceNeed) bool { return n.Kind == demand.Fraction && n.Streams > 0 }
	for _, p := range e.Request.Demand.Parts {
		if slices.ContainsFunc(p.Devices, hasStreams) {
			return "A fraction of a card counts as its share of the card's streams, if that is larger. "
		}
	}
	return ""
}

// claimsCharged lists the first claims that hold any of some resources, as many as a refusal can show.
func (e Explainer) claimsCharged(claims []*ledger.Claim, resources []ledger.Resource) []*ledger.Claim {
	isExceeded := func(c ledger.Charge) bool { return slices.Contains(resources, c.Resource) }
	var charged []*ledger.Claim
	for _, c := range claims {
		if len(charged) < api.MaxBlockers && slices.ContainsFunc(e.Ledger.Held(c), isExceeded) {
			charged = append(charged, c)
		}
	}
	return charged
}

func quotaShortfall(r ledger.Resource, needed, left int64) api.Shortfall {
	s := api.Shortfall{Needed: float64(needed), Available: float64(left)}
	switch {
	case r == ledger.WholeInstances || r.IsType():
		s.Resource = resourceInstances
		s.Type = r.Key
	case r == ledger.CPUMillis:
		s.Resource = resourceCPU
	case r == ledger.MemoryBytes:
		s.Resource = resourceMemory
	default:
		s.Resource = resourceDevices
		s.Model = cmp.Or(r.Model, r.Key)
		s.Needed /= api.WholeCard
		s.Available /= api.WholeCard
	}
	return s
}

func formatResource(r ledger.Resource, amount int64) string {
	switch {
	case r == ledger.WholeInstances || r.IsType():
		return spell.Count(amount, "whole instance")
	case r == ledger.CPUMillis:
		return ledger.FormatCores(amount)
	case r == ledger.MemoryBytes:
		return spell.Bytes(amount)
	case r.IsSeats():
		return ledger.FormatCards(amount, "seat")
	default:
		return ledger.FormatCards(amount, "card")
	}
}
