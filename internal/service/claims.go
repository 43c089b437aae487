package service

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// askEvery is the least time between two writes that note a waiter's client asking.
const askEvery = 10 * time.Second

// Claims is the reservations or the resource groups: a [Collection] that time also changes.
type Claims[T api.Object] struct {
	*Collection[T]
	claimRules claimRules[T]
}

func newClaims[T api.Object](s *Service, spelling spelling[T]) Claims[T] {
	rules := claimRules[T]{spelling}
	return Claims[T]{&Collection[T]{s, rules}, rules}
}

// List is [Collection.List], as of now.
func (c Claims[T]) List(ctx context.Context, call Call, query api.Query) (api.Page[T], error) {
	if err := call.mayRead(api.KindOf[T]()); err != nil {
		return api.Page[T]{}, err
	}
	if err := c.service.read(ctx, func(view) error { return nil }); err != nil {
		return api.Page[T]{}, err
	}
	return c.Collection.List(ctx, call, query)
}

// Get reads a claim as it is now. From a caller who may change it, that counts
// as asking after it: see [api.AskWithin].
func (c Claims[T]) Get(ctx context.Context, call Call, id string) (T, error) {
	return c.Await(ctx, call, id, nil)
}

// Await is Get, but with a stop channel it waits until the claim has left the queue or that is closed.
func (c Claims[T]) Await(ctx context.Context, call Call, id string, stop <-chan struct{}) (T, error) {
	var none T
	if err := call.mayRead(none.Kind()); err != nil {
		return none, err
	}
	changed, unwatch := c.service.watchers.watch(id)
	defer unwatch()
	for waiting := stop != nil; ; {
		record, err := c.ask(ctx, call, id)
		if err != nil {
			return none, err
		}
		if !waiting || !record.Pending() {
			return c.present(ctx, call, record)
		}
		if waiting, err = c.service.sleep(ctx, changed, stop); err != nil {
			return none, err
		}
	}
}

// ask reads a claim with time's effects on it, and notes that its client is still there.
func (c Claims[T]) ask(ctx context.Context, call Call, id string) (store.Record, error) {
	s := c.service
	record, err := c.find(ctx, s.store.Reader, call, id)
	if err != nil || record.Expired() || dueAt(record).IsZero() && record.Group == "" {
		return record, err
	}
	var now time.Time
	if err := s.read(ctx, func(v view) error { now = v.now; return nil }); err != nil {
		return record, err
	}
	record, err = c.find(ctx, s.store.Reader, call, id)
	if err != nil || !needsNoting(record, now) || call.mayWrite(record.Kind) != nil {
		return record, err
	}
	_, err = s.submitAs(ctx, write{call: call, decide: func(ctx context.Context, tx txn) (_ store.Event, err error) {
		if record, err = c.find(ctx, tx.db, call, id); err != nil || !needsNoting(record, tx.now) {
			return store.Event{}, err
		}
		if record.AskBy = (time.Time{}); record.Pending() {
			record.AskBy = tx.now.Add(api.AskWithin + askEvery)
		}
		tx.agenda.put(record)
		return store.Event{}, tx.writer.SetAskBy(ctx, id, record.AskBy)
	}})
	return record, err
}

// needsNoting reports whether a client's asking must be written down: to learn of
// its grant, or because the claim would otherwise be dropped within a minute.
func needsNoting(record store.Record, now time.Time) bool {
	return !record.AskBy.IsZero() && (!record.Pending() || record.AskBy.Sub(now) < api.AskWithin)
}

// Renew makes a lease last at least a while longer, on the same hardware, or changes nothing.
// The claim's version stays, so that an edit planned before the renewal still applies.
func (c Claims[T]) Renew(ctx context.Context, call Call, id string, renewal api.Renewal) (T, error) {
	var none T
	var length time.Duration
	var problems api.Problems
	if renewal.TTL != nil {
		length, problems = demand.TTL(api.Root.Field("ttl"), *renewal.TTL)
	}
	body, err := json.Marshal(renewal)
	if err := cmp.Or(call.mayWrite(none.Kind()), problems.Err(), err); err != nil {
		return none, err
	}
	event, err := c.service.submitAs(ctx, write{call: call, fingerprint: c.fingerprint(id, body), decide: func(ctx context.Context, tx txn) (store.Event, error) {
		record, err := c.find(ctx, tx.db, call, id)
		if err == nil {
			record, err = c.claimRules.renew(tx.view, call, record, length, renewal.KeepAlive)
		}
		return store.Event{Action: store.Renewed, Record: record}, err
	}})
	if err != nil {
		return none, err
	}
	return c.present(ctx, call, event.Record)
}

func (r claimRules[T]) renew(v view, call Call, record store.Record, length time.Duration, keepAlive bool) (store.Record, error) {
	_, wanted, err := r.stored(record)
	if err := cmp.Or(err, checkChangeable(record)); err != nil {
		return record, err
	}
	w := windowOf(record)
	if end := v.now.Add(cmp.Or(length, wanted.Lease.TTL)); !w.End.IsZero() && end.After(w.End) {
		w.End = end
		order := scheduler.Order{
			Demand: wanted, Project: record.Project, Group: record.Group, Replaces: record.ID, Before: wanted, Now: v.now, During: w, Viewer: call.viewer(),
		}
		if keepAlive {
			order.Ticket = record.Position
		}
		if err := v.admission().CheckLimits(order, windowOf(record), 0); err != nil {
			return record, err
		}
		if _, refusal := v.fleet.Place(order); refusal != nil {
			return record, refusal.Err()
		}
		if err := verify(v.fleet, order, record.Holds); err != nil {
			return record, err
		}
	}
	record.AskBy, record.EndsAt = time.Time{}, w.End
	return r.Edit(record, func(claim *api.Claim) { claim.ExpiresAt, claim.UpdatedAt = w.End, v.now })
}

// Release is [Collection.Delete] with a reason, which may be empty, for the event log.
func (c Claims[T]) Release(ctx context.Context, call Call, id, reason string) error {
	if len(reason) > api.MaxValueBytes || !store.Storable(reason) {
		return api.Errorf(api.Invalid, "Invalid reason", "A reason is UTF-8 text of up to %s, with no NUL character.", spell.Bytes(api.MaxValueBytes))
	}
	return c.delete(ctx, call, id, reason)
}

// Annotate adds what is true of claims only now. One that is plainly active or expired needs nothing.
func (claimRules[T]) Annotate(ctx context.Context, s *Service, call Call, objects []T, records []store.Record) error {
	plain := func(i int) bool {
		status := api.ClaimOf(&objects[i]).Status
		return status == api.Expired || status == api.Active && records[i].Group == ""
	}
	first := 0
	for first < len(objects) && plain(first) {
		first++
	}
	if first == len(objects) {
		return nil
	}
	return s.read(ctx, func(v view) error {
		for i := first; i < len(objects); i++ {
			if !plain(i) {
				v.describe(api.ClaimOf(&objects[i]), records[i], call)
			}
		}
		return nil
	})
}

func (v view) describe(claim *api.Claim, record store.Record, call Call) {
	if record.Pending() {
		standing, waits := v.fleet.Standing(record.ID)
		if claim.Queue = new(standingOf(standing, record.EndsAt, v.now)); waits {
			setReason(claim.Queue, v.fleet.Reason(standing, v.now, call.viewer()))
		}
		return
	}
	if outer, inside := v.groups[record.Group]; inside {
		if outer.Start.After(claim.HeldFrom) {
			claim.HeldFrom = outer.Start
		}
		if claim.ExpiresAt.IsZero() || admit.Reached(outer.End, claim.ExpiresAt) {
			claim.ExpiresAt = outer.End
		}
	}
	if claim.Status = statusAt(claim.HeldFrom, v.now); claim.Status == api.Scheduled {
		claim.Drained = v.fleet.Drained(record.ID)
	}
}
