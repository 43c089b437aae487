package service

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// clockAheadSeconds is how far the ledger's clock is ahead of the real one, or 0 within [api.MaxClockAhead].
func (s *Service) clockAheadSeconds(ctx context.Context) (float64, error) {
	head, err := s.store.HeadNow(ctx)
	if err != nil || head.Ahead <= api.MaxClockAhead {
		return 0, err
	}
	return head.Ahead.Seconds(), nil
}

// ResetClock brings the ledger's clock back to the real one, if it is ahead. [state.ClockReset] has the rule.
func (s *Service) ResetClock(ctx context.Context, call Call) (api.ClockReset, error) {
	var result api.ClockReset
	if call.Role != api.Admin {
		return result, call.forbidden("reset the clock", "an admin's token")
	}
	write := call.write(api.ClockResetRoute)
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		result = api.ClockReset{Now: tx.Now}
		return decideClockReset(ctx, tx)
	}
	event, err := s.replica.Write(ctx, write)
	if err != nil || event.Action != api.ActionReset {
		return result, err
	}
	err = json.Unmarshal([]byte(event.Record.Body), &result)
	return result, err
}

// decideClockReset gives an update for each claim and token whose times move, and then the event of the reset.
func decideClockReset(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
	reset := tx.ClockReset()
	if !reset.From.After(reset.To) {
		return nil, nil
	}
	changes, err := correctTimes(ctx, tx, reset)
	if err != nil {
		return nil, err
	}

	movedBack := reset.From.Sub(reset.To)
	summary := api.ClockReset{Now: reset.To, MovedBackSeconds: movedBack.Seconds()}
	reason := "The clock was set back by " + spell.Duration(movedBack) + "."
	for i, change := range changes {
		changes[i].Event.Reason = reason
		if change.Record.Kind == api.KindToken {
			summary.Tokens++
		} else {
			summary.Claims++
		}
	}
	body, err := json.Marshal(summary)
	if err != nil {
		return nil, err
	}
	tx.SetClockBack()
	clock := state.Object{Kind: api.KindClock, ID: api.ClockName, Name: api.ClockName}
	event := state.Event{Action: api.ActionReset, Object: clock, Reason: reason}
	return append(changes, replica.Change{Event: event, Record: store.Record{Body: string(body)}}), nil
}

// correctTimes gives the updates of the live claims and tokens that a reset moves. Versions stay as they are,
// so that an edit planned before the reset still applies.
func correctTimes(ctx context.Context, tx *replica.Txn, reset state.ClockReset) ([]replica.Change, error) {
	histories, err := leaseHistories(ctx, tx.DB, reset)
	if err != nil {
		return nil, err
	}
	var ids []string
	err = tx.DB.Load(ctx, func(record store.Record) error {
		startsWrong := !reset.Moment(record.StartsAt).Equal(record.StartsAt)
		hasDeadline := record.Kind == api.KindToken || record.State == api.StatePending || !record.AskBy.IsZero()
		if startsWrong || hasDeadline || len(histories[record.ID]) > 0 {
			ids = append(ids, record.ID)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	var changes []replica.Change
	corrected := tx.State.Clone()
	for _, id := range ids {
		record, _, err := tx.DB.Get(ctx, id)
		if err != nil {
			return nil, err
		}
		var change []replica.Change
		switch record.Kind {
		case api.KindReservation:
			change, err = correctClaim[api.Reservation](corrected, reset, record, histories[id])
		case api.KindResourceGroup:
			change, err = correctClaim[api.ResourceGroup](corrected, reset, record, histories[id])
		default:
			change, err = correctToken(reset, record)
		}
		if err != nil {
			return nil, err
		}
		for _, next := range change {
			corrected.Apply(next.Event)
			changes = append(changes, next)
		}
	}
	return changes, nil
}

// leaseHistories has, by id, the history that [state.ClockReset.Claim] needs of each claim that changed meanwhile.
func leaseHistories(
	ctx context.Context, db store.Reader, reset state.ClockReset,
) (map[string][]state.LeaseChange, error) {
	events, err := db.GrantedClaimEventsAfter(ctx, reset.To)
	if err != nil {
		return nil, err
	}
	histories := map[string][]state.LeaseChange{}
	for _, event := range events {
		id := event.Record.ID
		var known []store.Event
		if len(histories[id]) == 0 {
			if known, err = db.History(ctx, id, event.Revision, 1); err != nil {
				return nil, err
			}
		}
		for _, next := range append(known, event) {
			if claim := stored.Brief(next.Record).Claim; claim.State == api.StateGranted {
				change := state.LeaseChange{At: next.At, Action: next.Action, Window: claim.Window}
				histories[id] = append(histories[id], change)
			}
		}
	}
	return histories, nil
}

// correctClaim gives the update of a claim's times, or nothing if they stay.
func correctClaim[T api.Object](
	s *state.State, reset state.ClockReset, record store.Record, history []state.LeaseChange,
) ([]replica.Change, error) {
	body, before := stored.DecodeAndParse[T](record)
	live, _ := s.Get(record.ID)
	before.Claim.Holds = live.Claim.Holds
	after := reset.Claim(s, before, history)
	if slices.EqualFunc(timesOf(before.Claim), timesOf(after.Claim), time.Time.Equal) {
		return nil, nil
	}
	changes := []state.Event{{Action: api.ActionUpdated, Object: after}}
	if before.Problem != "" { // Encoding it again would lose what could not be read.
		return replica.Changes(changes, record), nil
	}

	shown := api.ClaimOf(&body)
	shown.CreatedAt = reset.Moment(shown.CreatedAt)
	shown.UpdatedAt = reset.To
	shown.HeldFrom = after.Claim.Window.Start
	shown.ExpiresAt = after.Claim.Window.End
	shown.PreemptedAt = after.Claim.PreemptedAt
	record, err := stored.WithBody(record, body)
	return replica.Changes(changes, record), err
}

func timesOf(claim state.Claim) []time.Time {
	return []time.Time{
		claim.AskedAt, claim.GivesUpAt, claim.AskBy, claim.Window.Start, claim.Window.End, claim.PreemptedAt,
	}
}

// correctToken gives the update of a token that was made under the wrong clock, or nothing for any other.
func correctToken(reset state.ClockReset, record store.Record) ([]replica.Change, error) {
	token, err := stored.Decode[api.Token](record)
	hasEnded := state.Reached(token.ExpiresAt, reset.From)
	if err != nil || hasEnded || reset.Moment(token.CreatedAt).Equal(token.CreatedAt) {
		return nil, nil //nolint:nilerr // An unreadable token never works, so its times do not matter.
	}
	token.ExpiresAt = reset.Deadline(token.ExpiresAt, token.CreatedAt)
	token.CreatedAt, token.UpdatedAt = reset.To, reset.To
	record, err = stored.WithBody(record, token)
	event := state.Event{Action: api.ActionUpdated, Object: stored.Parsed(record)}
	return []replica.Change{{Event: event, Record: record}}, err
}
