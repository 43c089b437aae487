package service

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// Caller tells callers who they are, and whether owners_only applies to them.
func (s *Service) Caller(ctx context.Context, call Call) (api.Caller, error) {
	if err := call.mayRead(api.KindProject); err != nil {
		return api.Caller{}, err
	}
	if call.Role != api.Member {
		return api.Caller{Role: call.Role, Owner: call.Owner}, nil
	}
	view, err := s.replica.View(ctx)
	if err != nil {
		return api.Caller{}, err
	}
	return view.State.CallerOf(call.contextAt(view.Now)), nil
}

// HandOver gives a granted or waiting claim another owner, and changes nothing else of it. The claim gets a new
// version, so that an update which was made from the old one cannot hand it back unnoticed.
func (c Claims[T]) HandOver(ctx context.Context, call Call, id string, handOver api.HandOver) (T, error) {
	var none T
	if call.Role != api.Admin {
		return none, call.forbidden("hand claims over", "an admin's token")
	}
	problems := demand.CheckOwner(api.Root.Field("owner"), handOver.Owner)
	if err := cmp.Or(problems.Err(), checkReason(handOver.Reason)); err != nil {
		return none, err
	}
	request, err := json.Marshal(handOver)
	if err != nil {
		return none, err
	}

	var current store.Record
	write := call.write(c.fingerprint(id+api.HandOverSuffix, request))
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		var err error
		current, err = c.find(ctx, tx.DB.Get, call, id)
		if err != nil {
			return nil, err
		}
		return decideHandOver[T](tx, call, current, handOver)
	}
	event, err := c.service.replica.Write(ctx, write)
	if err != nil {
		return none, err
	}
	if event.Action != "" {
		current = event.Record
	}
	return c.present(ctx, call, current)
}

// decideHandOver gives the change to a claim's record, which has its body. There is none if the owner stays.
func decideHandOver[T api.Object](
	tx *replica.Txn, call Call, record store.Record, handOver api.HandOver,
) ([]replica.Change, error) {
	command := state.HandOver{Claim: stored.Brief(record), Owner: handOver.Owner, Reason: handOver.Reason}
	events, err := decide(tx, call, record, command)
	if err != nil || len(events) == 0 {
		return nil, err
	}
	// The state has not heard of the polls that came through other processes.
	events[len(events)-1].Object.Claim.AskBy = record.AskBy

	object, err := stored.Decode[T](record)
	if err != nil {
		return nil, err
	}
	claim := api.ClaimOf(&object)
	claim.Owner = handOver.Owner
	claim.Version++
	claim.UpdatedAt = tx.Now
	if record.State == api.StateGranted {
		claim.Status = stored.StatusAt(record.StartsAt, tx.Now)
	}
	record, err = stored.WithBody(record, object)
	return replica.Changes(events, record), err
}
