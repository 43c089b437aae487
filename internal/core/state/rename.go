package state

import (
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// renameInstance decides an update that gives an instance another name, and perhaps changes more. The claims that
// hold the instance follow it, and so do the waiters that ask for it by name. Each has an event of its own.
//
// The selector of a granted claim stays as its user wrote it. A part keeps its hardware whether or not that matches.
func (s *State) renameInstance(before, after Object, c Context) ([]Event, error) {
	if err := s.checkName(after); err != nil {
		taken := api.ErrorOf(err)
		const format = "The %s cannot be renamed to %s, because the instance with the id %s has that name. " +
			"Rename or delete that one first. To swap two names, give one of the instances a third name in between."
		taken.Detail = fmt.Sprintf(format, before, spell.Quote(after.Name), taken.ExistingID)
		return nil, taken
	}
	// The ledger knows the instance's cards and holds by the old name.
	edited := *after.Instance
	edited.Name = before.Name
	if err := s.ledger.CheckInstance(edited, c.Now); err != nil {
		return nil, err
	}
	// A damaged database may have holds under the new name, which would count against this instance.
	if err := s.ledger.CheckRemoveInstance(after.Name, c.Now); err != nil {
		return nil, err
	}

	var renamed []Object
	for _, id := range s.ledger.HoldersOf(before.Name) {
		claim, _ := s.Get(id)
		claim.Claim.Holds = ledger.WithInstanceRenamed(claim.Claim.Holds, before.Name, after.Name)
		renamed = append(renamed, claim)
	}
	namesInstance := func(p demand.Part) bool { return slices.Contains(p.Selector.InstanceNames(), before.Name) }
	for waiter := range s.queue.All() {
		if slices.ContainsFunc(waiter.Demand.Parts, namesInstance) {
			claim, _ := s.Get(waiter.ID)
			wanted := claim.Claim.Demand.WithInstancesRenamed(map[string]string{before.Name: after.Name})
			claim.Claim.Demand = &wanted
			renamed = append(renamed, claim)
		}
	}

	reason := fmt.Sprintf("The instance %s was renamed to %s.", spell.Quote(before.Name), spell.Quote(after.Name))
	var events []Event
	for _, object := range append(renamed, after) {
		events = append(events, Event{Action: api.ActionUpdated, Object: object, Reason: reason, FollowsRename: true})
	}
	return events, nil
}
