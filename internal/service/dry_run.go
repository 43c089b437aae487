package service

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// DryRun gives the grant or the refusal that a create would get now, and changes nothing. A claim that would
// join the queue gets the refusal that would put it there. The grant has no id, and no name unless it was given one.
func (c Claims[T]) DryRun(ctx context.Context, call Call, object T) (T, error) {
	d, err := newDraft(call, object)
	if err != nil {
		return object, err
	}
	view, err := c.service.replica.View(ctx)
	if err != nil {
		return object, err
	}
	d.parsed.ID = uuid.NewString()
	create, err := newCreation(ctx, c.service.store.Reader, view.State, &d)
	if err != nil {
		return object, err
	}
	events, err := view.State.Decide(create.command, call.contextAt(view.Now))
	if err != nil {
		return object, err
	}
	if refusal := events[len(events)-1].Refusal; refusal != nil {
		return object, withoutHintToWait(api.ErrorOf(refusal))
	}

	stored.ShowDecision(&d.body, state.Own(events), create.grant, view.State.Ledger(), view.Now)
	claim := api.ClaimOf(&d.body)
	claim.Meta = api.Meta{DatabaseID: c.service.DatabaseID()}
	claim.Name = api.ClaimOf(&object).Name
	showGrantedNow(claim, stored.WithColumns(store.Record{}, state.Own(events)), view)
	return d.body, nil
}

// withoutHintToWait is a refusal as it is told to a claim that already has a wait.
func withoutHintToWait(refusal *api.Error) *api.Error {
	told := *refusal
	told.Hints = slices.DeleteFunc(slices.Clone(told.Hints), func(hint api.Hint) bool {
		return hint.ID == api.HintWaitInQueue
	})
	return &told
}
