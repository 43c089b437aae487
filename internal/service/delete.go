package service

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// Delete removes the object with an id. A claim's hardware is free at once.
func (c *Collection[T]) Delete(ctx context.Context, call Call, id string) error {
	return c.delete(ctx, call, id, state.Delete{})
}

// Release is [Collection.Delete] with a reason, which may be empty, for the event log.
func (c Claims[T]) Release(ctx context.Context, call Call, id, reason string) error {
	return c.delete(ctx, call, id, state.Delete{Reason: reason})
}

// ForceRelease is [Claims.Release], and has the event log say that the release was forced.
func (c Claims[T]) ForceRelease(ctx context.Context, call Call, id, reason string) error {
	return c.delete(ctx, call, id, state.Delete{Reason: reason, Forced: true})
}

func checkReason(reason string) error {
	if len(reason) > api.MaxValueBytes || !store.Storable(reason) {
		return api.Errorf(api.Invalid, "Invalid reason",
			"A reason is UTF-8 text of up to %s, with no NUL character.", spell.Bytes(api.MaxValueBytes))
	}
	return nil
}

// delete gives a command the object with an id, and carries it out.
func (c *Collection[T]) delete(ctx context.Context, call Call, id string, command state.Delete) error {
	if err := cmp.Or(checkReason(command.Reason), call.mayWrite(api.KindOf[T]())); err != nil {
		return err
	}
	write := call.write(c.fingerprint(id, nil))
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		record, err := c.find(ctx, tx.DB.GetBrief, call, id)
		if err != nil {
			return nil, err
		}
		command.Object = stored.Brief(record)
		if record.Kind == api.KindProject {
			if command.ExpiredClaims, err = expiredClaimsOf(ctx, tx.DB, record.Name); err != nil {
				return nil, err
			}
		}
		events, err := decide(tx, call, record, command)
		return replica.Changes(events, record), err
	}
	_, err := c.service.replica.Write(ctx, write)
	return err
}

// expiredClaimsOf reads those of a project's oldest claims that have expired. If the project has expired claims
// and this finds none, it has live ones too.
func expiredClaimsOf(ctx context.Context, db store.Reader, project string) ([]state.Object, error) {
	var expired []state.Object
	for _, kind := range []api.Kind{api.KindResourceGroup, api.KindReservation} {
		records, err := db.List(ctx, store.Listing{Kind: kind, Project: project, Limit: ledger.MaxNamed})
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if record.State == api.StateExpired {
				expired = append(expired, stored.Brief(record))
			}
		}
	}
	return expired, nil
}

// ReleaseExpired removes the records of many expired claims in one commit, or none of them. An id that no claim
// of this kind has is passed over, so the call is safe to repeat.
func (c Claims[T]) ReleaseExpired(ctx context.Context, call Call, release api.ExpiredRelease) error {
	kind := api.KindOf[T]()
	if err := cmp.Or(call.mayWrite(kind), checkReason(release.Reason)); err != nil {
		return err
	}
	if len(release.IDs) > api.MaxReleasedAtOnce {
		return api.Errorf(api.Invalid, "Too many ids",
			"One request releases up to %s claims. Send the rest in another.", spell.Int(api.MaxReleasedAtOnce))
	}
	request, err := json.Marshal(release)
	if err != nil {
		return err
	}

	write := call.write(c.fingerprint("", request))
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		records, err := tx.DB.GetAllBrief(ctx, release.IDs)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(records, func(a, b store.Record) int { return cmp.Compare(a.Position, b.Position) })
		var changes []replica.Change
		for _, record := range records {
			if record.Kind != kind {
				continue
			}
			claim := stored.Brief(record)
			events, err := decide(tx, call, record, state.Delete{Object: claim, Reason: release.Reason})
			if err != nil {
				return nil, err
			}
			if record.State != api.StateExpired {
				return nil, api.Errorf(api.Conflict, "Claim has not expired",
					"The %s has not expired, so nothing was released. Leave it out, or release it by itself.", claim)
			}
			changes = append(changes, replica.Changes(events, record)...)
		}
		return changes, nil
	}
	_, err = c.service.replica.Write(ctx, write)
	return err
}
