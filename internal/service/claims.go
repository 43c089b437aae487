package service

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// askEvery is the least time between two writes that note a waiter's client asking.
const askEvery = 10 * time.Second

// Claims is the reservations or the resource groups: a [Collection] that time also changes.
type Claims[T api.Object] struct {
	*Collection[T]
}

// Get reads a claim as it is now. From a caller who may change it, that counts as asking after it:
// see [api.AskWithin].
func (c Claims[T]) Get(ctx context.Context, call Call, id string) (T, error) {
	return c.Await(ctx, call, id, nil)
}

// Await is Get, but with a stop channel it waits until the claim has left the queue or the channel is closed.
func (c Claims[T]) Await(ctx context.Context, call Call, id string, stop <-chan struct{}) (T, error) {
	var none T
	if err := call.mayRead(none.Kind()); err != nil {
		return none, err
	}
	watch := c.service.replica.Watch(id)
	defer watch.Close()
	mayWait := stop != nil
	for {
		record, err := c.askAfter(ctx, call, id)
		if err != nil {
			return none, err
		}
		if !mayWait || record.State != api.StatePending {
			return c.present(ctx, call, record)
		}
		if mayWait, err = watch.Wait(ctx, stop); err != nil {
			return none, err
		}
	}
}

// askAfter reads a claim with time's effects on it, and notes that its client is still there.
func (c Claims[T]) askAfter(ctx context.Context, call Call, id string) (store.Record, error) {
	record, err := c.find(ctx, c.service.store.Get, call, id)
	if err != nil || !timeCanChange(record) {
		return record, err
	}
	record, now, err := c.readNow(ctx, call, id)
	if err != nil || !needsNoting(record, now) || call.mayWrite(record.Kind) != nil {
		return record, err
	}

	if record.State == api.StatePending {
		// If this note cannot be written, the next poll will try again.
		c.service.replica.TryWrite(ctx, c.noteAsking(call, id))
		record, now, err = c.readNow(ctx, call, id)
		if err != nil || record.State == api.StatePending || !needsNoting(record, now) {
			return record, err
		}
	}
	// A client must not learn of its grant before that is written down, or the claim would be dropped while in use.
	if _, err := c.service.replica.Write(ctx, c.noteAsking(call, id)); err != nil {
		return record, err
	}
	record, _, err = c.readNow(ctx, call, id)
	return record, err
}

// timeCanChange reports whether a claim has any deadline, or lies inside a group that may have one.
func timeCanChange(record store.Record) bool {
	hasDeadline := !record.EndsAt.IsZero() || !record.AskBy.IsZero()
	return record.State != api.StateExpired && (hasDeadline || record.Group != "")
}

// readNow reads a claim as it stands now, and gives the time.
func (c Claims[T]) readNow(ctx context.Context, call Call, id string) (store.Record, time.Time, error) {
	view, err := c.service.replica.View(ctx)
	if err != nil {
		return store.Record{}, time.Time{}, err
	}
	record, err := c.find(ctx, c.service.store.Get, call, id)
	if err != nil {
		return store.Record{}, time.Time{}, err
	}
	record, exists := view.Current(record)
	if !exists {
		return store.Record{}, time.Time{}, c.notFound(id)
	}
	return record, view.Now, nil
}

// needsNoting reports whether a client's asking must be written down: because it is about to learn of its grant,
// or because the claim would otherwise be dropped within a minute.
func needsNoting(record store.Record, now time.Time) bool {
	if record.AskBy.IsZero() {
		return false
	}
	return record.State != api.StatePending || record.AskBy.Sub(now) < api.AskWithin
}

// noteAsking puts off the drop of a waiter, or calls off that of a claim that has been granted.
func (c Claims[T]) noteAsking(call Call, id string) replica.Write {
	write := call.write("")
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		record, err := c.find(ctx, tx.DB.GetBrief, call, id)
		if err != nil || !needsNoting(record, tx.Now) {
			return nil, err
		}
		var askBy time.Time
		if record.State == api.StatePending {
			askBy = tx.Now.Add(api.AskWithin + askEvery)
		}
		tx.SetAskBy(id, askBy)
		return nil, nil
	}
	return write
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
	if err := cmp.Or(call.mayWrite(none.Kind()), problems.Err()); err != nil {
		return none, err
	}
	request, err := json.Marshal(renewal)
	if err != nil {
		return none, err
	}

	write := call.write(c.fingerprint(id, request))
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		record, err := c.find(ctx, tx.DB.Get, call, id)
		if err != nil {
			return nil, err
		}
		command := state.RenewClaim{Claim: stored.Parsed(record), Length: length, KeepAlive: renewal.KeepAlive}
		events, err := decide(tx, call, record, command)
		return replica.Changes(events, record), err
	}
	event, err := c.service.replica.Write(ctx, write)
	if err != nil {
		return none, err
	}
	return c.present(ctx, call, event.Record)
}
