package state

import (
	"cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// TakenOverBy finds the live claim that a create asks to take over. The caller must then bring that claim's spec,
// which the state does not keep, as [CreateClaim.Existing].
func (s *State) TakenOverBy(create CreateClaim, caller ledger.Viewer) (Object, bool) {
	claim := create.Object
	if !claim.Claim.Demand.TakesOver {
		return Object{}, false
	}
	project, err := create.project(s, caller)
	if err != nil {
		return Object{}, false // Decide refuses that.
	}
	claim.Project = project
	entry, found := s.names.Get(nameEntryOf(&claim))
	if !found {
		return Object{}, false
	}
	return s.Get(entry.id)
}

// takeOver gives the events that delete the existing claim and create the new one, which has its project.
// The queue is served only after both, so no waiter can come between.
func (create CreateClaim) takeOver(s *State, c Context, claim Object) ([]Event, error) {
	existing, found := s.Get(create.Existing.ID)
	if !found || existing.Name != claim.Name || existing.Project != claim.Project {
		return nil, changedSinceRead(*create.Existing)
	}
	if err := cmp.Or(s.checkMayChange(c, existing), checkSameOwner(c, claim, existing)); err != nil {
		return nil, err
	}
	if err := s.ledger.CheckRelease(existing.ID, c.Now); err != nil {
		inUse := api.ErrorOf(err)
		inUse.ExistingID = existing.ID
		return nil, inUse
	}
	deletion := Event{Action: api.ActionDeleted, Object: existing, Reason: api.TakenOverReason(claim.ID)}
	events := append(s.dropWaitersInside(existing, "Its resource group was taken over."), deletion)

	var created []Event
	var err error
	if existing.Claim.State == api.StatePending {
		withoutExisting := s.Clone()
		withoutExisting.Apply(events...)
		created, err = create.takeOverWaiter(withoutExisting, c, claim, existing)
	} else {
		created, err = create.takeOverHardware(s, c, claim)
	}
	if err != nil {
		return nil, err
	}
	return append(events, created...), nil
}

// checkSameOwner refuses to take over someone else's claim. One with no owner is anyone's, and the new claim has none
// only in a plan that does not know who will apply it.
func checkSameOwner(c Context, claim, existing Object) error {
	oldOwner, newOwner := existing.Claim.Owner, claim.Claim.Owner
	if oldOwner == "" || newOwner == "" || oldOwner == newOwner {
		return nil
	}
	err := api.Errorf(api.Conflict, "Cannot take over another owner's claim",
		"The %s belongs to %q, and the new claim would belong to %q. "+
			"Use a token with the same owner, release that claim first, or choose another name.",
		existing, oldOwner, newOwner)
	err.ExistingID = existing.ID
	if isAdmin := c.Caller.Project == ""; isAdmin {
		return err.WithHints(api.Hint{ID: api.HintSetField, Field: api.Root.Field("owner"), Value: oldOwner})
	}
	return err
}

// takeOverHardware edits the existing claim into the new one. Its lease goes on, as does any notice that it has had.
func (create CreateClaim) takeOverHardware(s *State, c Context, claim Object) ([]Event, error) {
	if claim.Claim.Group != create.Existing.Claim.Group {
		err := api.Errorf(api.Conflict, "Cannot take over across groups",
			"The %s already exists, with the id %s, but does not lie in the same resource group, "+
				"so its hardware cannot serve this one. Release it first, or choose another name.",
			claim, create.Existing.ID)
		err.ExistingID = create.Existing.ID
		return nil, err
	}
	events, err := EditClaim{Before: *create.Existing, After: claim}.decide(s, c)
	if err != nil {
		return nil, err
	}
	created := events[0]
	created.Action = api.ActionCreated
	created.Object.ID = claim.ID
	created.Object.Claim.KeptAlive = false // A job that has renewed the old id cannot renew the new one.
	return []Event{created}, nil
}

// takeOverWaiter decides the new claim on a state that no longer has the waiter. If the two ask for the same,
// the new claim has the waiter's place in the queue, and gives up no later than the waiter would have.
func (create CreateClaim) takeOverWaiter(s *State, c Context, claim, waiter Object) ([]Event, error) {
	if waiter.Problem == "" && asksForTheSame(claim.Claim, waiter.Claim) {
		wanted := *claim.Claim.Demand
		wanted.Lease.Wait = min(wanted.Lease.Wait, waiter.Claim.GivesUpAt.Sub(c.Now))
		claim.Claim.Demand = &wanted
		claim.Claim.Ticket = waiter.Claim.Ticket
	}
	return create.grantOrQueue(s, c, claim)
}

// asksForTheSame compares all that two claims ask for, except how long they would wait.
func asksForTheSame(a, b Claim) bool {
	leaseA, leaseB := a.Demand.Lease, b.Demand.Lease
	leaseA.Wait = leaseB.Wait
	return a.Group == b.Group && leaseA == leaseB && a.Demand.Equal(*b.Demand)
}
