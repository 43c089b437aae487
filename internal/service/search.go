package service

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// mostSearchesAside is how often other writes may overtake a search before it
// runs under the lock, where none can.
const mostSearchesAside = 2

// longSearch keeps one claim's hard placement from stalling other writes. As an
// error, it asks the writer to leave the lock, call run, and submit again.
type longSearch struct { //nolint:errname // the state of a search, and an error only while it steps aside
	attempts int
	fleet    *scheduler.Fleet // a private copy
	order    scheduler.Order
	// found is run's answer, for that version of the claim.
	found   []api.Hold
	version int64
	// refusal is run's other answer, for that revision of the fleet.
	refusal  *scheduler.Refusal
	revision int64
}

func (*longSearch) Error() string { return "the search continues outside the lock" }

// place finds holds for an order, checked against the fleet as it is.
func (s *longSearch) place(v view, order scheduler.Order, version int64) ([]api.Hold, error) {
	fleet := v.fleet
	// A refusal stands, as it was true during the request. But a claim must not join
	// the queue on an old one: the commit that made room for it would have passed.
	if s.refusal != nil && (order.Demand.Lease.Wait == 0 || s.revision == v.revision) {
		return nil, s.refusal.Err()
	}
	if s.found != nil && s.version == version && fleet.Verify(order, s.found) == nil {
		return s.found, nil
	}
	holds, refusal, finished := fleet.PlaceQuickly(order)
	if !finished && s.attempts < mostSearchesAside {
		*s = longSearch{attempts: s.attempts + 1, fleet: fleet.Clone(), order: order, version: version, revision: v.revision}
		return nil, s
	} else if !finished {
		holds, refusal = fleet.Place(order)
	}
	if refusal != nil {
		return nil, refusal.Err()
	}
	return holds, verify(fleet, order, holds)
}

// verify checks the scheduler's answer once more, independently, before it is committed.
func verify(fleet *scheduler.Fleet, order scheduler.Order, holds []api.Hold) error {
	if err := fleet.Verify(order, holds); err != nil {
		return api.Errorf(api.Internal, "Fault in the scheduler", "A placement failed its check, so nothing was granted. Please report this: %v", err)
	}
	return nil
}

// run searches the copy.
func (s *longSearch) run() {
	s.found, s.refusal = s.fleet.Place(s.order)
	s.fleet = nil
}
