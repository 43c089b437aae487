package state

import (
	"cmp"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Delete removes an object of any kind. A claim's hardware is free at once.
type Delete struct {
	// Object needs its kind, id, name, project and owner. It may be an expired claim, which the state lacks.
	Object Object
	// Reason and Forced are recorded with the event.
	Reason string
	Forced bool
	// ExpiredClaims, for a project, has some of its expired claims if it has any.
	ExpiredClaims []Object
}

func (d Delete) decide(s *State, c Context) ([]Event, error) {
	object := d.Object
	if live, found := s.Get(object.ID); found {
		object = live
	}
	var err error
	switch object.Kind {
	case api.KindResourceType:
		err = s.ledger.CheckRemoveType(object.Name)
	case api.KindResourceInstance:
		err = s.ledger.CheckRemoveInstance(object.Name, c.Now)
	case api.KindProject:
		err = s.checkRemoveProject(object.Name, d.ExpiredClaims)
	case api.KindReservation, api.KindResourceGroup:
		err = cmp.Or(s.checkMayChange(c, object), s.ledger.CheckRelease(object.ID, c.Now))
	default:
	}
	if err != nil {
		return nil, err
	}
	events := s.dropWaitersInside(object, "Its resource group was released.")
	return append(events, Event{Action: api.ActionDeleted, Object: object, Reason: d.Reason, Forced: d.Forced}), nil
}

// checkRemoveProject refuses to remove the default project, or one that owns anything. That includes tokens,
// because one that outlived its project would work again if the name came back.
func (s *State) checkRemoveProject(name string, expired []Object) error {
	const title = "Project in use"
	if name == api.DefaultProject {
		err := api.Errorf(api.InUse, title, "The project %q always exists.", name)
		return err.WithHints(api.Hint{ID: api.HintStopManaging})
	}
	owned := slices.Clone(expired)
	for object := range s.all() {
		if object.Project == name && object.Name != "" {
			owned = append(owned, *object)
		}
	}
	if len(owned) == 0 {
		return nil
	}
	slices.SortStableFunc(owned, func(a, b Object) int { return cmp.Compare(a.Claim.Ticket, b.Claim.Ticket) })
	var named []string
	for _, kind := range []api.Kind{api.KindResourceGroup, api.KindReservation, api.KindToken, api.KindWebhook} {
		room := len(named) + ledger.MaxNamed
		for _, object := range owned {
			if object.Kind == kind && len(named) < room {
				named = append(named, "the "+object.String())
			}
		}
	}
	return api.Errorf(api.InUse, title,
		"The project %q still has %s. "+
			"Release all its claims, expired ones too, revoke its tokens and delete its webhooks first.",
		name, spell.And(named))
}
