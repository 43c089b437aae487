package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// Fleet reads all that decides a claim, from one snapshot of the database.
func (s *Service) Fleet(ctx context.Context, call Call) (api.Fleet, error) {
	fleet := api.Fleet{DatabaseID: s.DatabaseID(), Project: call.Project}
	if err := call.mayRead(api.KindResourceInstance); err != nil {
		return fleet, err
	}
	if err := s.read(ctx, func(v view) error { fleet.Now = v.now; return nil }); err != nil {
		return fleet, err
	}
	err := s.store.Snapshot(ctx, func(db store.Reader) error {
		head, err := db.Head(ctx)
		if err := cmp.Or(err, s.checkIdentity(head)); err != nil {
			return err
		}
		if head.Clock.After(fleet.Now) { // a write came between
			fleet.Now = head.Clock
		}
		return db.Load(ctx, func(record store.Record) error { return addToFleet(&fleet, call, record) })
	})
	return fleet, err
}

func addToFleet(fleet *api.Fleet, call Call, record store.Record) error {
	switch seen := call.sees(record); {
	case record.Kind == api.KindResourceType:
		return appendDecoded(&fleet.Types, record)
	case record.Kind == api.KindResourceInstance:
		return appendDecoded(&fleet.Instances, record)
	case record.Kind == api.KindProject && seen:
		return appendDecoded(&fleet.Projects, record)
	case !record.Kind.IsClaim(), !seen && record.Group != "": // what lies inside another's group takes nothing from the caller
	case record.Pending():
		waiter, err := fleetWaiter(record, seen)
		fleet.Waiters = append(fleet.Waiters, waiter)
		return err
	default:
		fleet.Claims = append(fleet.Claims, fleetClaim(record, seen))
	}
	return nil
}

func appendDecoded[T api.Object](objects *[]T, record store.Record) error {
	object, err := decode[T](record)
	*objects = append(*objects, object)
	return err
}

func fleetClaim(record store.Record, seen bool) api.FleetClaim {
	claim := api.FleetClaim{Project: record.Project, HeldFrom: record.StartsAt, ExpiresAt: record.EndsAt, Holds: slices.Clone(record.Holds)}
	if seen {
		claim.ID, claim.Kind, claim.Name, claim.ResourceGroup = record.ID, record.Kind, record.Name, record.Group
		return claim
	}
	for i := range claim.Holds {
		claim.Holds[i].Part = api.PartKey{Index: i} // a request's name is its owner's text
	}
	return claim
}

func fleetWaiter(record store.Record, seen bool) (api.FleetWaiter, error) {
	waiter := api.FleetWaiter{Project: record.Project, GivesUpAt: record.EndsAt}
	if !seen {
		return waiter, nil
	}
	if waiter.Ticket = record.Position; record.Kind == api.KindReservation {
		reservation, err := decode[api.Reservation](record)
		waiter.Reservation = &reservation
		return waiter, err
	}
	group, err := decode[api.ResourceGroup](record)
	waiter.ResourceGroup = &group
	return waiter, err
}
