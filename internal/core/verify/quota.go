package verify

import (
	"errors"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

var errOverQuota = errors.New("it is over the project's quota")

// withinQuota checks the project's quota and, if it may borrow, its ceiling.
func (c *checker) withinQuota() error {
	if c.request.Group != "" {
		return nil
	}
	for _, account := range c.ledger.Accounts(c.request.Project, c.request.Demand.Lease.Preemptible) {
		if err := c.withinAccount(account); err != nil {
			return err
		}
	}
	return nil
}

// withinAccount checks each resource. If the claim takes more of it than before, the quota
// must hold throughout the window. Otherwise it must hold only at the times that the claim
// adds, and hardware that whole instances have gained since their grants does not count.
func (c *checker) withinAccount(account *ledger.Account) error {
	var oldHolds []api.Hold
	if old := c.ledger.Claim(c.request.Replaces); old != nil && account.Counts(old) {
		oldHolds = old.Holds
	}
	had := c.ledger.UsageOf(oldHolds, ledger.ChargeHeld)
	wasGranted := c.ledger.UsageOf(oldHolds, ledger.ChargeGranted)
	for r, amount := range c.ledger.UsageOf(c.holds, ledger.ChargeHeld) {
		limit := r.Limit(account.Quota())
		if amount == 0 || limit == demand.Unbounded || account.TotalExcept(r, had) <= limit-amount {
			continue
		}
		if amount > had[r] {
			if c.peakOfOthers(account, r, c.window(), c.ledger.Held) > limit-amount {
				return errOverQuota
			}
			continue
		}
		gained := max(had[r]-wasGranted[r], 0)
		for _, w := range c.addedWindows() {
			if amount > gained && c.peakOfOthers(account, r, w, c.ledger.Granted) > limit-(amount-gained) {
				return errOverQuota
			}
		}
	}
	return nil
}

// peakOfOthers is the most that the project's other claims hold of a resource at one instant of a window.
func (c *checker) peakOfOthers(
	a *ledger.Account, r ledger.Resource, w ledger.Window, chargesOf func(*ledger.Claim) []ledger.Charge,
) int64 {
	var others []timed[int64]
	for claim := range a.StartingBefore(w.Span().End) {
		if claim.ID == c.request.Replaces || claim.During.EndsBy(w.Start) {
			continue
		}
		for _, charge := range chargesOf(claim) {
			if charge.Resource == r {
				others = append(others, timed[int64]{claim.During, charge.Amount})
			}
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
