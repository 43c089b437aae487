package replica

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/changes"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// differences compares an update that is about to be recorded with the object that the database still has.
// It is zero for any other change.
func (t *Txn) differences(ctx context.Context, change Change) (store.Differences, error) {
	event := change.Event
	if event.Action != api.ActionUpdated {
		return store.Differences{}, nil
	}
	record, _, err := t.DB.Get(ctx, event.Object.ID)
	if err != nil {
		return store.Differences{}, err
	}
	before, err := stored.JSON(record)
	if err != nil {
		return store.Differences{}, err
	}
	after, err := stored.JSON(stored.WithColumns(change.Record, event.Object))
	if err != nil {
		return store.Differences{}, err
	}

	found := changes.OfFields(record.Kind, before, after)
	if !event.FollowsRename {
		found = append(found, changes.OfParts(record.Kind, before, after)...)
	}
	listed := min(len(found), api.MaxChangesListed)
	return store.Differences{Listed: found[:listed], More: len(found) - listed}, nil
}
