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

// Claims is the reservations or the resource groups: a [Collection] that time also changes.
type Claims[T api.Object] struct {
	*Collection[T]
}

// Get reads a claim as it is now. From a caller who may change it, that counts as asking after it:
// see [api.AskWithin].
func (c Claims[T]) Get(ctx context.Context, call Call, id string) (T, error) {
	var none T
	if err := call.mayRead(none.Kind()); err != nil {
		return none, err
	}
	record, err := c.find(ctx, c.service.store.Get, call, id)
	if err != nil {
		return none, err
	}
	if timeCanChange(record) {
		return c.askAfter(ctx, call, id)
	}
	return c.present(ctx, call, record)
}

// Await is Get, but waits until the claim has left the queue or the stop channel is closed.
// While the claim waits, Await reads nothing but the state in memory.
func (c Claims[T]) Await(ctx context.Context, call Call, id string, stop <-chan struct{}) (T, error) {
	var none T
	if err := call.mayRead(none.Kind()); err != nil {
		return none, err
	}
	watch := c.service.replica.Watch(id)
	defer watch.Close()
	for mayWait := true; mayWait; {
		view, err := c.service.replica.View(ctx)
		if err != nil {
			return none, err
		}
		claim, _ := view.State.Get(id)
		waits := claim.Kind == none.Kind() && claim.Claim.State == api.StatePending
		if !waits || !state.Reaches(call.viewer(), claim.Project) {
			break
		}
		if call.mayWrite(claim.Kind) == nil {
			watch.CountAsPoll()
			// A client's first poll follows its create at once. Only its end has to count.
			if view.Now.Sub(claim.Claim.AskedAt) > time.Second {
				c.service.replica.NotePoll(ctx, view, id, claim.Claim.AskBy)
			}
		}
		if mayWait, err = watch.Wait(ctx, stop); err != nil {
			return none, err
		}
	}
	return c.askAfter(ctx, call, id)
}

// AwaitNotice is Get, but waits until the claim has been pre-empted or has ended, or the stop channel is closed.
func (c Claims[T]) AwaitNotice(ctx context.Context, call Call, id string, stop <-chan struct{}) (T, error) {
	var none T
	if err := call.mayRead(none.Kind()); err != nil {
		return none, err
	}
	record, err := c.find(ctx, c.service.store.GetBrief, call, id)
	if err != nil {
		return none, err
	}
	watch := c.service.replica.Watch(id, record.Group) // A reservation shows the pre-emption of its group.
	defer watch.Close()
	for mayWait := true; ; {
		object, err := c.Get(ctx, call, id)
		claim := api.ClaimOf(&object)
		if err != nil || !mayWait || claim.Status == api.Expired || !claim.PreemptedAt.IsZero() {
			return object, err
		}
		if mayWait, err = watch.Wait(ctx, stop); err != nil {
			return none, err
		}
	}
}

// askAfter reads a claim with time's effects on it, and notes that its client is still there.
func (c Claims[T]) askAfter(ctx context.Context, call Call, id string) (T, error) {
	var none T
	record, view, err := c.readNow(ctx, call, id)
	if err != nil {
		return none, err
	}
	isPoll := call.mayWrite(record.Kind) == nil && !record.AskBy.IsZero()
	switch {
	case isPoll && record.State == api.StatePending:
		c.service.replica.NotePoll(ctx, view, id, record.AskBy)
	case isPoll && record.State == api.StateGranted:
		// A client must not learn of its grant before that is written down, or the claim would be dropped while in use.
		if _, err := c.service.replica.Write(ctx, c.collectGrant(call, id)); err != nil {
			return none, err
		}
		if record, _, err = c.readNow(ctx, call, id); err != nil {
			return none, err
		}
	}
	return c.present(ctx, call, record)
}

// timeCanChange reports whether a claim has any deadline, or lies inside a group that may have one.
func timeCanChange(record store.Record) bool {
	hasDeadline := !record.EndsAt.IsZero() || !record.AskBy.IsZero()
	return record.State != api.StateExpired && (hasDeadline || record.Group != "")
}

// readNow reads a claim as it stands now, and gives the view that it stands in.
func (c Claims[T]) readNow(ctx context.Context, call Call, id string) (store.Record, replica.View, error) {
	view, err := c.service.replica.View(ctx)
	if err != nil {
		return store.Record{}, view, err
	}
	record, err := c.find(ctx, c.service.store.Get, call, id)
	if err != nil {
		return store.Record{}, view, err
	}
	record, exists := view.Current(record)
	if !exists {
		return store.Record{}, view, c.notFound(id)
	}
	return record, view, nil
}

// collectGrant calls off the drop of a waiter that has been granted, since its client is about to learn of that.
func (c Claims[T]) collectGrant(call Call, id string) replica.Write {
	write := call.write("")
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		record, err := c.find(ctx, tx.DB.GetBrief, call, id)
		if err == nil && record.State == api.StateGranted && !record.AskBy.IsZero() {
			tx.SetAskBy(id, time.Time{})
		}
		return nil, err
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

// Repair moves the degraded parts of a claim to other hardware, or changes nothing. A healthy claim stays as it is.
// The claim's version stays, so that an edit planned before the repair still applies.
func (c Claims[T]) Repair(ctx context.Context, call Call, id string, repair api.Repair) (T, error) {
	var none T
	if err := cmp.Or(call.mayWrite(none.Kind()), demand.CheckRepair(repair).Err()); err != nil {
		return none, err
	}
	request, err := json.Marshal(repair)
	if err != nil {
		return none, err
	}
	return c.changeStatus(ctx, call, id, append(request, api.RepairSuffix...), func(record store.Record) state.Command {
		return state.RepairClaim{Claim: stored.Parsed(record), Parts: repair.Parts}
	})
}
