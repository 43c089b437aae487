package service

import (
	"context"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// There is no daemon. Whoever next reads or writes first records what time has
// done since the last: leases that ended, and waiters that gave up or were
// deserted. The queue is served in the commit that makes room for it, so no
// newcomer can come between.

// systemActor makes the changes that nobody asked for at that moment.
const systemActor = "dibs"

// settle records all that is due, as every write begins by doing.
func (s *Service) settle(ctx context.Context) error {
	_, err := s.submit(ctx, write{decide: func(context.Context, txn) (store.Event, error) { return store.Event{}, nil }})
	return err
}

// record makes a change.
func (tx txn) record(event store.Event) (store.Event, error) {
	event = tx.writer.Append(event)
	return event, tx.apply(event)
}

// keepAppointments carries out whatever the agenda has due.
func (tx txn) keepAppointments(ctx context.Context) error {
	revision := tx.revision
	for next, due := tx.agenda.due(tx.now); due; next, due = tx.agenda.due(tx.now) {
		record, err := tx.claim(ctx, next.kind, next.id)
		if err != nil {
			return err
		}
		if err := tx.lapse(ctx, record); err != nil {
			return err
		}
	}
	if tx.revision == revision {
		return nil
	}
	return tx.serveQueue(ctx)
}

// claim reads a claim that the replica knows.
func (tx txn) claim(ctx context.Context, kind api.Kind, id string) (store.Record, error) {
	record, found, err := tx.db.Get(ctx, kind, id)
	if err == nil && !found {
		err = api.Errorf(api.Internal, "Fault in dibs", "The %s %s is in memory but not in the database. Nothing was changed. Try again.", kind.Noun(), id)
	}
	return record, err
}

func (tx txn) lapse(ctx context.Context, record store.Record) error {
	switch {
	case admit.Reached(record.AskBy, tx.now):
		return tx.end(ctx, store.Event{Action: store.Deleted, Record: record, Reason: "Its client stopped asking after it."})
	case !admit.Reached(record.EndsAt, tx.now):
		tx.agenda.put(record)
		return nil
	case record.Pending():
		return tx.end(ctx, store.Event{Action: store.Deleted, Record: record, Reason: "Its wait ran out."})
	default:
		return tx.expire(ctx, record, record.EndsAt)
	}
}

// expire ends a lease, but keeps the claim and its allocations as a record.
func (tx txn) expire(ctx context.Context, record store.Record, at time.Time) error {
	record.Holds, record.AskBy, record.EndsAt = nil, time.Time{}, at
	if record.StartsAt.After(at) { // its group ended before it began
		record.StartsAt = at
	}
	record, err := claimKinds[record.Kind].Edit(record, func(claim *api.Claim) { claim.Status, claim.ExpiresAt = api.Expired, at })
	if err != nil {
		return err
	}
	return tx.end(ctx, store.Event{Action: store.Expired, Record: record})
}

// end records the end of a claim, after that of any reservation inside it.
func (tx txn) end(ctx context.Context, event store.Event) error {
	at := tx.now
	if event.Action == store.Expired {
		at = event.EndsAt
	}
	for _, id := range tx.fleet.Inside(event.ID) {
		inner, err := tx.claim(ctx, api.KindReservation, id)
		if err == nil {
			err = tx.expire(ctx, inner, at)
		}
		if err != nil {
			return err
		}
	}
	event.Actor = systemActor
	_, err := tx.record(event)
	return err
}

// serveQueue grants every waiter whose turn has come.
func (tx txn) serveQueue(ctx context.Context) error {
	for {
		id, order, holds := tx.fleet.Serve(tx.now)
		if holds == nil {
			return nil
		}
		if err := verify(tx.fleet, order, holds); err != nil {
			return err
		}
		record, err := tx.claim(ctx, tx.waiting[id], id)
		if err == nil {
			record, err = claimKinds[record.Kind].Serve(tx.view, record, order, holds)
		}
		if err == nil {
			_, err = tx.record(store.Event{Action: store.Granted, Actor: systemActor, Record: record})
		}
		if err != nil {
			return err
		}
	}
}

// makesRoom reports whether a write may let a waiter through. One with no
// event comes of time passing, which may too.
func makesRoom(event store.Event) bool {
	return event.Kind != api.KindToken && (event.Action != store.Created || !event.Kind.IsClaim())
}
