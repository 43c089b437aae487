package state

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Problems says what is wrong with the hardware of the granted claim that has an id and a demand. It is never nil.
func (s *State) Problems(id string, d *demand.Demand, now time.Time) []api.PartProblem {
	return explain.PartProblems(s.ledger.Defects(s.ledger.Claim(id), d, now))
}

// RepairClaim gives the degraded parts of a claim other hardware, and leaves the rest where it is. It succeeds whole
// or changes nothing. Reservations inside a group follow their bundles. A claim that is healthy gives no event.
type RepairClaim struct {
	// Claim is as [EditClaim.Before].
	Claim Object
	// Parts is as [EditClaim.DegradedParts].
	Parts []string
}

func (repair RepairClaim) decide(s *State, c Context) ([]Event, error) {
	claim, err := s.changeable(repair.Claim, c)
	if err != nil {
		return nil, err
	}
	request := s.changeRequestFor(claim, claim, claim.Claim.Window, c)
	defects := s.defectsOf(request, repair.Parts)
	if len(defects) == 0 {
		return nil, nil
	}
	if !claim.Claim.PreemptedAt.IsZero() {
		return nil, wasPreempted(claim)
	}
	request = s.asRepair(request, defects)
	holds, err := s.place(c, Search{Request: request})
	if err != nil {
		return nil, s.repairRefused(err, request, defects)
	}
	return s.repairEvents(claim, request, holds)
}

func (s *State) repairRefused(err error, request ledger.Request, defects []ledger.Defect) error {
	if !api.WaitingCanHelp(err) {
		return err
	}
	return explain.Explainer{Ledger: s.ledger, Request: &request}.RepairRefused(api.ErrorOf(err), defects)
}

// defectsOf lists what would be wrong with the hardware of the claim that a request replaces, if the request kept
// that hardware. Unless the names are nil, it has only those parts.
func (s *State) defectsOf(request ledger.Request, names []string) []ledger.Defect {
	if names != nil && len(names) == 0 {
		return nil
	}
	wanted := request.Demand
	wanted.GrantedWith = request.Before.GrantedWith
	defects := s.ledger.Defects(s.ledger.Claim(request.Replaces).WithWindow(request.During), &wanted, request.Now)
	if names == nil {
		return defects
	}
	sorted := slices.Sorted(slices.Values(names))
	return slices.DeleteFunc(defects, func(d ledger.Defect) bool {
		_, isNamed := slices.BinarySearch(sorted, d.Part.String())
		return !isNamed
	})
}

// asRepair has a request move the parts that have defects.
func (s *State) asRepair(request ledger.Request, defects []ledger.Defect) ledger.Request {
	request.Repair = true
	request.Degraded = ledger.ExtentsOf(defects)
	return s.withRulesOfInside(request)
}

// repairEvents gives a claim the verified holds of a repair. The events of the reservations inside it come first.
func (s *State) repairEvents(claim Object, request ledger.Request, holds []api.Hold) ([]Event, error) {
	followers, err := s.followBundles(claim, request, holds)
	if err != nil {
		return nil, err
	}
	moves := scheduler.Moves(s.ledger, request, holds)
	event := Event{
		Action: api.ActionRepaired, Object: claim, Reason: explain.Repaired(moves, holds),
		Moves: moves, OldHolds: claim.Claim.Holds,
	}
	event.Object.Claim.Holds = holds
	return append(followers, event), nil
}
