package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// Instances is a [Collection] whose objects also have a condition, which is reported and not configured.
type Instances struct {
	*Collection[api.ResourceInstance]
}

// MarkDown takes the instance with an id, or some of its cards, out of service.
func (c Instances) MarkDown(
	ctx context.Context, call Call, id string, request api.DownRequest,
) (api.ResourceInstance, error) {
	command := state.MarkDown{ID: id, By: call.Actor, Request: request}
	return c.report(ctx, call, id, command, demand.CheckDown(request))
}

// MarkUp puts the instance with an id, or some of its cards, back in service.
func (c Instances) MarkUp(
	ctx context.Context, call Call, id string, request api.UpRequest,
) (api.ResourceInstance, error) {
	return c.report(ctx, call, id, state.MarkUp{ID: id, Request: request}, demand.CheckUp(request))
}

// Clean lets one janitor take up the cleaning of the instance with an id, go on with it, or give it back.
func (c Instances) Clean(
	ctx context.Context, call Call, id string, request api.CleanRequest,
) (api.ResourceInstance, error) {
	length, problems := demand.ParseClean(request)
	command := state.Clean{ID: id, Janitor: request.Janitor, By: call.Actor, Length: length}
	return c.report(ctx, call, id, command, problems)
}

// MarkReady lets the instance with an id be granted again, now that it has been cleaned.
func (c Instances) MarkReady(
	ctx context.Context, call Call, id string, request api.ReadyRequest,
) (api.ResourceInstance, error) {
	return c.report(ctx, call, id, state.MarkReady{ID: id, Request: request}, nil)
}

func (c Instances) report(
	ctx context.Context, call Call, id string, command state.Command, problems api.Problems,
) (api.ResourceInstance, error) {
	if err := cmp.Or(call.mayWrite(api.KindResourceInstance), problems.Err()); err != nil {
		return api.ResourceInstance{}, err
	}
	request, err := json.Marshal(command)
	if err != nil {
		return api.ResourceInstance{}, err
	}
	// Two sorts of command may have the same fields.
	request = fmt.Appendf(request, " %T", command)
	return c.changeStatus(ctx, call, id, request, func(store.Record) state.Command { return command })
}

// changeStatus carries out a command that keeps the spec and the version of the object with an id, and that may
// have nothing to do. The request tells a repeat of the call from another with its idempotency key.
func (c *Collection[T]) changeStatus(
	ctx context.Context, call Call, id string, request []byte, commandFor func(store.Record) state.Command,
) (T, error) {
	var current store.Record
	write := call.write(c.fingerprint(id, request))
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		var err error
		if current, err = c.find(ctx, tx.DB.Get, call, id); err != nil {
			return nil, err
		}
		events, err := decide(tx, call, current, commandFor(current))
		if err != nil || len(events) == 0 {
			return nil, err
		}
		record, err := stored.After(current, events[len(events)-1], tx.State.Ledger())
		return replica.Changes(events, record), err
	}
	event, err := c.service.replica.Write(ctx, write)
	if err != nil {
		var none T
		return none, err
	}
	if event.Action != "" {
		current = event.Record
	}
	return c.present(ctx, call, current)
}
