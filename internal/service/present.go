package service

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

func (c *Collection[T]) present(ctx context.Context, call Call, record store.Record) (T, error) {
	objects, err := c.presentAll(ctx, call, []store.Record{record})
	return objects[0], err
}

// presentAll turns records into objects, with what is true of them only now.
func (c *Collection[T]) presentAll(ctx context.Context, call Call, records []store.Record) ([]T, error) {
	objects := make([]T, len(records))
	for i, record := range records {
		// What can be read of a damaged record is shown, so that it can be found and then corrected or deleted.
		objects[i], _ = stored.Decode[T](record)
	}
	return objects, c.showNow(ctx, call, objects, records)
}

// showNow adds to the objects of some records what is not stored with them.
func (c *Collection[T]) showNow(ctx context.Context, call Call, objects []T, records []store.Record) error {
	needsView := false
	for i := range objects {
		api.MetaOf(&objects[i]).DatabaseID = c.service.DatabaseID()
		needsView = needsView || changesUnwritten(&objects[i], records[i])
	}
	if !needsView {
		return nil
	}

	view, err := c.service.replica.View(ctx)
	if err != nil {
		return err
	}
	for i, record := range records {
		if instance, isInstance := any(&objects[i]).(*api.ResourceInstance); isInstance {
			instance.InstanceState = fleetview.InstanceState(view.State.Ledger(), record.Name, view.Now, call.viewer())
		} else if changesUnwritten(&objects[i], record) {
			showClaimNow(api.ClaimOf(&objects[i]), record, view, call)
		}
	}
	return nil
}

// changesUnwritten reports whether an object shows anything that changes while its record stays the same.
// An expired claim does not, and nor does an active one outside any group.
func changesUnwritten[T api.Object](object *T, record store.Record) bool {
	claim := api.ClaimOf(object)
	if claim == nil {
		return record.Kind == api.KindResourceInstance
	}
	plainlyActive := claim.Status == api.Active && record.Group == ""
	return claim.Status != api.Expired && !plainlyActive
}

// showClaimNow gives a waiter its standing, and a granted claim the status and times that follow from the clock
// and from its group.
func showClaimNow(claim *api.Claim, record store.Record, view replica.View, call Call) {
	if record.State == api.StatePending {
		standing, waits := view.Queue().Standing(record.ID)
		claim.Status = api.Pending
		claim.Queue = new(standingOf(standing.Position, record.EndsAt, view.Now))
		if waits {
			setReason(claim.Queue, view.Queue().Reason(standing, call.viewer()))
		}
		return
	}
	if group, inside := view.State.GroupWindow(record.Group); inside {
		if group.Start.After(claim.HeldFrom) {
			claim.HeldFrom = group.Start
		}
		if claim.ExpiresAt.IsZero() || state.Reached(group.End, claim.ExpiresAt) {
			claim.ExpiresAt = group.End
		}
	}
	claim.Status = stored.StatusAt(claim.HeldFrom, view.Now)
	if claim.Status == api.Scheduled {
		claim.Drained = view.State.Ledger().Drained(record.ID)
	}
}
