package state

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/verify"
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
	claim, err := s.changeable(repair.Claim, c.Caller)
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
		return nil, repairRefused(err, defects)
	}
	return s.repairEvents(claim, request, holds)
}

func repairRefused(err error, defects []ledger.Defect) error {
	if !api.WaitingCanHelp(err) {
		return err
	}
	return explain.RepairRefused(api.ErrorOf(err), defects)
}

// defectsOf lists what would be wrong with the hardware of the claim that a request replaces, if the request kept
// that hardware. Unless the names are nil, it has only those parts.
func (s *State) defectsOf(request ledger.Request, names []string) []ledger.Defect {
	if names != nil && len(names) == 0 {
		return nil
	}
	wanted := request.Demand
	if wanted.ColocateBy == request.Before.ColocateBy {
		wanted.GrantedIn = request.Before.GrantedIn
	}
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

// asRepair has a request move the parts that have defects. A bundle from which cards are carved keeps their models,
// because the reservations inside it may have asked for those.
func (s *State) asRepair(request ledger.Request, defects []ledger.Defect) ledger.Request {
	request.Repair = true
	request.Degraded = ledger.ExtentsOf(defects)
	inside := s.ledger.EntriesInside(request.Replaces)
	if len(inside) == 0 {
		return request
	}
	request.Demand.Parts = slices.Clone(request.Demand.Parts)
	request.Before.Parts = slices.Clone(request.Before.Parts)
	for i, bundle := range s.ledger.HoldsOf(request.Replaces) {
		hasCards := func(e ledger.Entry) bool { return len(e.Hold.Devices) > 0 }
		isUnchanged := i < len(request.Demand.Parts) && request.Demand.Parts[i].Equal(request.Before.Parts[i])
		if request.Repairs(bundle.Part) && isUnchanged && slices.ContainsFunc(inside[i], hasCards) {
			request.Demand.Parts[i] = withModelsOf(request.Demand.Parts[i], bundle, s.ledger)
			request.Before.Parts[i] = request.Demand.Parts[i]
		}
	}
	return request
}

// withModelsOf narrows each need of a part to the model of the cards that a hold has for it.
func withModelsOf(part demand.Part, hold api.Hold, l *ledger.Ledger) demand.Part {
	node := l.State(hold.Instance).Node
	part.Devices = slices.Clone(part.Devices)
	first := 0
	for i, need := range part.Devices {
		if card := node.Card(hold.Devices[first]); card != nil {
			part.Devices[i].Model = demand.Model{Name: card.Model}
		}
		first += max(need.Count, 1)
	}
	return part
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

// followBundles gives the events that take the reservations inside a group along to its repaired bundles.
func (s *State) followBundles(group Object, request ledger.Request, bundles []api.Hold) ([]Event, error) {
	inside := s.ledger.Inside(group.ID)
	if !request.Repair || len(inside) == 0 {
		return nil, nil
	}
	var events []Event
	for _, id := range inside {
		inner, _ := s.Get(id)
		before := inner.Claim.Holds
		inner.Claim.Holds = slices.Clone(before)
		for i, hold := range before {
			if request.Repairs(api.PartKey{Index: hold.Bundle}) {
				inner.Claim.Holds[i] = ledger.Following(hold, group.Claim.Holds[hold.Bundle], bundles[hold.Bundle])
			}
		}
		if !slices.EqualFunc(before, inner.Claim.Holds, api.Hold.Equal) {
			const reason = "It follows its bundle, which was repaired."
			event := Event{Action: api.ActionRepaired, Object: inner, Reason: reason, OldHolds: before, Automatic: true}
			events = append(events, event)
		}
	}

	after := s.ledger.Clone()
	group.Claim.Holds = bundles
	after.Grant(group.ledgerClaim())
	for _, event := range events {
		after.Grant(event.Object.ledgerClaim())
	}
	if verify.CheckInside(after, group.ID, request.Now) != nil {
		explainer := explain.Explainer{Ledger: s.ledger, Request: &request}
		return nil, explainer.GroupInUse(s.ledger.ClaimsInside(group.ID)).Err()
	}
	return events, nil
}
