package state

import (
	"maps"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// withCleaning puts before some events those that they bring about on instances that need cleaning. An instance
// awaits cleaning once a claim that has begun stops holding it whole, however that comes about. The events must
// not have been applied.
func (s *State) withCleaning(events []Event, now time.Time) []Event {
	left := map[string]bool{}
	for _, event := range events {
		if before := s.ledger.Claim(event.Object.ID); before != nil {
			for _, name := range s.usedWhole(before.Holds, before.During, now) {
				left[name] = true
			}
		}
	}
	if len(left) == 0 {
		return events
	}
	for _, event := range events {
		if claim := event.Object.Claim; event.Action != api.ActionDeleted {
			for _, name := range s.usedWhole(claim.Holds, claim.Window, now) {
				delete(left, name)
			}
		}
	}

	var cleaning []Event
	for _, name := range slices.Sorted(maps.Keys(left)) {
		if instance, _ := s.Named(api.KindResourceInstance, name); instance.Problem == "" {
			cleaning = append(cleaning, needsCleaning(instance, now))
		}
	}
	return append(cleaning, events...)
}

// usedWhole lists the instances that need cleaning and that some holds have whole, if their window has begun.
func (s *State) usedWhole(holds []api.Hold, window ledger.Window, now time.Time) []string {
	var names []string
	for i := range holds {
		if !holds[i].Whole || window.Start.After(now) {
			continue
		}
		if node := s.ledger.State(holds[i].Instance); node != nil && node.Node.NeedsCleaning {
			names = append(names, holds[i].Instance)
		}
	}
	return names
}

// needsCleaning is the event of an instance that a holder has left. A janitor that is still at work keeps the
// instance to itself, but its work no longer counts.
func needsCleaning(instance Object, now time.Time) Event {
	condition := instance.Instance.Condition
	cleaning := api.Cleaning{Since: now}
	if earlier := condition.Cleaning; earlier != nil && earlier.Janitor != nil {
		cleaning.Janitor = new(*earlier.Janitor)
		cleaning.Janitor.Outdated = true
	}
	condition.Cleaning = &cleaning
	condition.LastReleasedAt = now
	event := conditionEvent(api.ActionCleaning, instance, condition, "Its holder has left.")
	event.Automatic = true
	return event
}

// endCleaning gives the events that end the wait for cleaning on each instance of a type that no longer needs it.
func (s *State) endCleaning(typeName string) []Event {
	var events []Event
	for _, node := range s.ledger.AwaitingCleaning() {
		if instance, _ := s.Named(api.KindResourceInstance, node.Node.Name); node.Node.Instance.Type == typeName {
			event := readyEvent(instance, "Its type no longer needs cleaning.")
			event.Automatic = true
			events = append(events, event)
		}
	}
	return events
}

func readyEvent(instance Object, reason string) Event {
	condition := instance.Instance.Condition
	condition.Cleaning = nil
	return conditionEvent(api.ActionReady, instance, condition, reason)
}

// Clean gives one janitor an instance that awaits cleaning for a while, or for longer. With no length, the janitor
// gives the work back.
type Clean struct {
	// ID is that of the instance. Janitor is the id of this try at cleaning it, and By is the actor.
	ID, Janitor, By string
	Length          time.Duration
}

func (clean Clean) decide(s *State, c Context) ([]Event, error) {
	instance, condition, err := s.conditionOf(clean.ID)
	if err != nil {
		return nil, err
	}
	isOwn := hasJanitor(instance, clean.Janitor)
	if clean.Length == 0 && !isOwn {
		return nil, nil
	}
	if clean.Length == 0 {
		condition.Cleaning = &api.Cleaning{Since: condition.Cleaning.Since}
		const reason = "A janitor has given the work back."
		return []Event{conditionEvent(api.ActionJanitor, instance, condition, reason)}, nil
	}

	janitor := api.Janitor{ID: clean.Janitor, By: clean.By, Since: c.Now}
	reason := "A janitor has taken up the work."
	if isOwn {
		janitor = *condition.Cleaning.Janitor
		reason = "A janitor is still at work."
	} else if err := s.checkMayTakeUp(instance, c.Now); err != nil {
		return nil, err
	}
	janitor.Until = c.Now.Add(clean.Length)
	condition.Cleaning = &api.Cleaning{Since: condition.Cleaning.Since, Janitor: &janitor}
	return []Event{conditionEvent(api.ActionJanitor, instance, condition, reason)}, nil
}

// checkMayTakeUp says why no janitor may begin to clean an instance now.
func (s *State) checkMayTakeUp(instance Object, now time.Time) error {
	const title = "Nothing to clean"
	node := s.ledger.State(instance.Name)
	cleaning := node.Node.Cleaning()
	hasStayedOn := func(e ledger.Entry) bool { return node.Node.StayedOn(e.Claim) }
	switch {
	case cleaning == nil:
		return api.Errorf(api.Conflict, title, "The %s does not await cleaning.", instance)
	case instance.Instance.Condition.Down != nil:
		return api.Errorf(api.Conflict, title, "The %s is down. It is cleaned once it is up again.", instance)
	case node.ClosuresDuring(ledger.Instant(now), ledger.ForMaintenance) != nil:
		return api.Errorf(api.Conflict, title, "The %s is in maintenance. It is cleaned after that.", instance)
	case slices.ContainsFunc(node.Holds(), hasStayedOn):
		return api.Errorf(api.Conflict, title, "The last holder of the %s still has a portion of it.", instance)
	case cleaning.Janitor.WorksAt(now):
		return janitorAtWork(instance, cleaning.Janitor)
	default:
		return nil
	}
}

// MarkReady says that an instance has been cleaned, so that it may be granted again.
type MarkReady struct {
	ID      string
	Request api.ReadyRequest
}

func (ready MarkReady) decide(s *State, c Context) ([]Event, error) {
	instance, condition, err := s.conditionOf(ready.ID)
	if err != nil {
		return nil, err
	}
	cleaning := condition.Cleaning
	switch {
	case ready.Request.Janitor != "":
		if err := checkJanitor(instance, ready.Request.Janitor); err != nil {
			return nil, err
		}
		if cleaning.Janitor.Outdated {
			condition.Cleaning = &api.Cleaning{Since: cleaning.Since}
			const reason = "A janitor has finished, but another holder has left since it began."
			return []Event{conditionEvent(api.ActionJanitor, instance, condition, reason)}, nil
		}
	case cleaning == nil:
		return nil, nil
	case cleaning.Janitor.WorksAt(c.Now):
		return nil, janitorAtWork(instance, cleaning.Janitor)
	}
	return []Event{readyEvent(instance, "")}, nil
}

// hasJanitor reports whether the last janitor that took up the work has an id. Its lease may have run out.
func hasJanitor(instance Object, id string) bool {
	cleaning := instance.Instance.Condition.Cleaning
	return cleaning != nil && cleaning.Janitor != nil && cleaning.Janitor.ID == id
}

// checkJanitor refuses any other janitor.
func checkJanitor(instance Object, id string) error {
	if hasJanitor(instance, id) {
		return nil
	}
	return api.Errorf(api.Conflict, "Work was taken over",
		"The %s is no longer this janitor's to clean. Another has taken over, or it was reported ready.", instance)
}

func janitorAtWork(instance Object, janitor *api.Janitor) error {
	return api.Errorf(api.Conflict, "Janitor at work",
		"A janitor of %s has been cleaning the %s since %s. Let it finish, or stop it. "+
			"If it has died, its lease runs out at %s.",
		spell.Quote(janitor.By), instance, spell.Time(janitor.Since), spell.Time(janitor.Until))
}
