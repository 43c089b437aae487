// Package verify checks a placement once more before it is committed.
//
// It is deliberately a second implementation. It adds up the ledger's holds itself, with
// its own handling of time, and uses neither package solve nor the ledger's record of what
// is free. A fault in the search therefore cannot grant anything twice. It does not
// know the queue, so it cannot tell whether a placement delays a waiter.
package verify

import (
	"fmt"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Check reports whether holds give a request what it asks for, within its rules and
// quota, and overcommit nothing at any instant of its window.
//
// Its error has the code conflict, since the usual cause is that the ledger has
// changed since the holds were chosen.
func Check(l *ledger.Ledger, r ledger.Request, holds []api.Hold) error {
	// If the holds are too few or too many for an elastic request, they do not match the nearest count that it allows.
	r.Demand = r.Demand.AsHeld(holds)
	c := &checker{ledger: l, request: r, holds: holds, old: groupByInstance(r.Unrepaired(l.HoldsOf(r.Replaces)))}
	checks := []func() error{
		c.hardwareExists, // The other checks rely on this one.
		c.partsAreMet,
		c.rulesAreObeyed,
		c.cardsAreAsChosen,
		c.nothingIsOvercommitted,
		c.innerReservationsStillFit,
		c.withinQuota,
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return api.Errorf(api.Conflict, "Placement does not hold",
				"The placement does not hold on the fleet as it is now: %v. Try again.", err)
		}
	}
	return nil
}

// CheckInside reports whether the reservations inside the group with an id fit in its bundles from now on.
// [Check] passes over the bundles that a request repairs, since those reservations have yet to follow.
func CheckInside(l *ledger.Ledger, group string, now time.Time) error {
	c := &checker{ledger: l, request: ledger.Request{Replaces: group, Now: now}, holds: l.HoldsOf(group)}
	return c.innerReservationsStillFit()
}

// ObeysRules reports whether some holds lie as a demand's strategy and topology require.
func ObeysRules(l *ledger.Ledger, d demand.Demand, holds []api.Hold) bool {
	c := &checker{ledger: l, request: ledger.Request{Demand: d}, holds: holds}
	return c.hardwareExists() == nil && c.rulesAreObeyed() == nil && c.cardsAreAsChosen() == nil
}

type checker struct {
	ledger  *ledger.Ledger
	request ledger.Request
	holds   []api.Hold
	// old has the holds of the claim that the request replaces, by instance. Those that it repairs give it no
	// right to anything, and are left out.
	old map[string][]*api.Hold
}

func groupByInstance(holds []api.Hold) map[string][]*api.Hold {
	grouped := map[string][]*api.Hold{}
	for i := range holds {
		h := &holds[i]
		grouped[h.Instance] = append(grouped[h.Instance], h)
	}
	return grouped
}

func samePart(a, b api.Hold) bool { return a.Part == b.Part }

func (c *checker) node(instance string) *ledger.Node { return c.ledger.State(instance).Node }

func (c *checker) hardwareExists() error {
	for _, h := range c.holds {
		s := c.ledger.State(h.Instance)
		isGone := func(d api.DeviceHold) bool { return s.Node.Card(d) == nil }
		if s == nil || slices.ContainsFunc(h.Devices, isGone) {
			return fmt.Errorf("the instance %q, or a card of it, is gone", h.Instance)
		}
	}
	return nil
}

// rulesAreObeyed checks the strategy and the topology. A TPU slice that spans hosts is exempt from the strategy.
func (c *checker) rulesAreObeyed() error {
	instances := map[string]bool{}
	parts := 0
	for holds := range ledger.Runs(c.holds, samePart) {
		if len(holds) == 1 {
			instances[holds[0].Instance] = true
			parts++
		}
	}
	strategy := c.request.Demand.Strategy
	tooMany := strategy == demand.StrictPack && len(instances) > 1
	tooFew := strategy == demand.StrictSpread && len(instances) < parts
	if tooMany || tooFew {
		return fmt.Errorf("%d parts are on %d instances, under %s", parts, len(instances), strategy)
	}
	return c.topologyIsObeyed()
}
