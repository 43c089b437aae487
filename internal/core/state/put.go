package state

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Put creates a type, an instance, a project, a token, a webhook, a maintenance or the settings, or updates the
// one that has its id. An update may rename an instance, and keeps its condition.
type Put struct {
	Object Object
}

func (put Put) decide(s *State, c Context) ([]Event, error) {
	object := put.Object
	action := api.ActionCreated
	before, exists := s.Get(object.ID)
	if exists {
		action = api.ActionUpdated
		if err := checkSameIdentity(before, object); err != nil {
			return nil, err
		}
	}
	if err := s.checkNoOtherSettings(object); err != nil {
		return nil, err
	}
	if exists && object.Kind == api.KindResourceInstance {
		object.Instance = withConditionOf(*before.Instance, *object.Instance)
	}
	if exists && before.Name != object.Name && object.Kind == api.KindResourceInstance {
		return s.renameInstance(before, object, c)
	}
	if err := s.checkName(object); err != nil {
		return nil, err
	}
	if object.Kind == api.KindResourceInstance {
		if err := s.ledger.CheckInstance(*object.Instance, c.Now); err != nil {
			return nil, err
		}
	}
	if object.Project != "" {
		if err := s.checkProjectExists(object.Project); err != nil {
			return nil, err
		}
	}
	var events []Event
	if object.Kind == api.KindResourceType && !object.Type.NeedsCleaning && s.ledger.Type(object.Name).NeedsCleaning {
		events = s.endCleaning(object.Name)
	}
	return append(events, Event{Action: action, Object: object}), nil
}

// checkSameIdentity refuses to change the type of an instance, or the name by which others refer to any other object.
func checkSameIdentity(before, after Object) error {
	if after.Kind == api.KindMaintenance || after.Kind == api.KindWebhook {
		return nil // Nothing refers to it.
	}
	if after.Kind != api.KindResourceInstance {
		return checkUnchanged("name", before.Name, after.Name)
	}
	// The type of an unreadable instance may be the very thing that could not be read.
	if before.Problem == "" {
		return checkUnchanged("type", before.Instance.Type, after.Instance.Type)
	}
	return nil
}

// checkNoOtherSettings refuses to create settings where some are stored. Whoever stored those may rely on them.
func (s *State) checkNoOtherSettings(object Object) error {
	current, exists := s.Named(api.KindSettings, api.SettingsName)
	if object.Kind != api.KindSettings || !exists || current.ID == object.ID {
		return nil
	}
	err := api.Errorf(api.Conflict, "Settings already exist",
		"This database already has settings, with the id %s, and can have no others. Change or delete those.",
		current.ID)
	err.ExistingID = current.ID
	return err
}
