package verify

import (
	"errors"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

var errOverQuota = errors.New("it is over the project's quota")

// withinQuota checks each resource. If the claim takes more of it than before, the quota
// must hold throughout the window. Otherwise it must hold only at the times that the claim
// adds, and hardware that whole instances have gained since their grants does not count.
func (c *checker) withinQuota() error {
	account := c.ledger.Account(c.request.Project)
	if account == nil || c.request.Group != "" {
		return nil
	}
	oldHolds := c.ledger.HoldsOf(c.request.Replaces)
	had := c.ledger.UsageOf(oldHolds, ledger.ChargeHeld)
	wasGranted := c.ledger.UsageOf(oldHolds, ledger.ChargeGranted)
	for r, amount := range c.ledger.UsageOf(c.holds, ledger.ChargeHeld) {
		limit := r.Limit(account.Quota())
		if amount == 0 || limit == demand.Unbounded || account.TotalExcept(r, had) <= limit-amount {
			continue
		}
		if amount > had[r] {
			if c.peakOfOthers(account, r, c.window(), ledger.ChargeHeld) > limit-amount {
				return errOverQuota
			}
			continue
		}
		gained := max(had[r]-wasGranted[r], 0)
		for _, w := range c.addedWindows() {
			if amount > gained && c.peakOfOthers(account, r, w, ledger.ChargeGranted) > limit-(amount-gained) {
				return errOverQuota
			}
		}
	}
	return nil
}

// peakOfOthers is the most that the project's other claims hold of a resource at one instant of a window.
func (c *checker) peakOfOthers(a *ledger.Account, r ledger.Resource, w ledger.Window, charger ledger.Charger) int64 {
	var others []timed[int64]
	for claim := range a.StartingBefore(w.Span().End) {
		if claim.ID != c.request.Replaces && !claim.During.EndsBy(w.Start) {
			others = append(others, timed[int64]{claim.During, c.ledger.UsageOf(claim.Holds, charger)[r]})
		}
	}
	var most int64
	for moment := range fullestMoments(w, others) {
		var total int64
		for _, t := range moment {
			total = ledger.Sum(total, t.value)
		}
		most = max(most, total)
	}
	return most
}
