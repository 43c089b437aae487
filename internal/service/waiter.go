package service

import (
	"encoding/json"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// claimKind is what the service does to a stored claim unasked, whatever its spelling.
type claimKind interface {
	DemandOf(record store.Record) (demand.Demand, time.Time, error)
	Edit(record store.Record, change func(*api.Claim)) (store.Record, error)
	Serve(v view, record store.Record, order scheduler.Order, holds []api.Hold) (store.Record, error)
}

var claimKinds = map[api.Kind]claimKind{
	api.KindReservation:   claimRules[api.Reservation]{reservations{}},
	api.KindResourceGroup: claimRules[api.ResourceGroup]{groups{}},
}

// stored reads a claim as it was read when it was accepted.
func (r claimRules[T]) stored(record store.Record) (T, demand.Demand, error) {
	object, err := decode[T](record)
	if err != nil {
		return object, demand.Demand{}, err
	}
	wanted, problems := r.spelling.Parse(&object)
	if len(problems) > 0 {
		return object, wanted, unreadable(record, problems.Err())
	}
	return object, wanted, nil
}

// DemandOf is what a claim asks for, and since when.
func (r claimRules[T]) DemandOf(record store.Record) (demand.Demand, time.Time, error) {
	object, wanted, err := r.stored(record)
	return wanted, api.MetaOf(&object).CreatedAt, err
}

func (claimRules[T]) Edit(record store.Record, change func(*api.Claim)) (store.Record, error) {
	object, err := decode[T](record)
	if err != nil {
		return record, err
	}
	change(api.ClaimOf(&object))
	return withBody(record, object)
}

// Serve gives a waiter the holds that the scheduler has found for it.
func (r claimRules[T]) Serve(v view, record store.Record, order scheduler.Order, holds []api.Hold) (store.Record, error) {
	object, err := decode[T](record)
	if err != nil {
		return record, err
	}
	c := change[T]{object: object, record: record}
	api.MetaOf(&c.object).UpdatedAt = v.now
	r.hold(v, &c, order, holds, granted{})
	return withBody(c.record, c.object)
}

func withBody[T api.Object](record store.Record, object T) (store.Record, error) {
	body, err := json.Marshal(object)
	record.Body = string(body)
	return record, err
}

// enqueue makes a refused claim a waiter, if it would wait and waiting can help.
func enqueue(record *store.Record, claim *api.Claim, detached bool, lease demand.Lease, now time.Time, refusal error) error {
	if !admit.Queues(lease, refusal) {
		return refusal
	}
	claim.Status, record.EndsAt = api.Pending, admit.GivesUpAt(lease, now)
	if !detached {
		record.AskBy = now.Add(api.AskWithin)
	}
	return nil
}

// putWaiter follows a pending claim into the queue.
func (r *replica) putWaiter(record store.Record) error {
	wanted, since, err := claimKinds[record.Kind].DemandOf(record)
	if err != nil {
		return err
	}
	lease := admit.View{Groups: r.groups}.LeaseIn(record.Group, wanted.Lease, since)
	r.waiting[record.ID] = record.Kind
	r.fleet.Enqueue(scheduler.Waiter{
		ID: record.ID, Kind: record.Kind, Name: record.Name, Project: record.Project, Group: record.Group, Ticket: record.Position,
		Demand: wanted, StartsAt: lease.StartsAt, TTL: lease.TTL, GivesUpAt: record.EndsAt,
	})
	return nil
}
