package store

import (
	"context"
	"math/bits"
	"time"
)

// Retention is how long an event, and so its idempotency key, is kept at least.
const Retention = 90 * 24 * time.Hour

// Action is what an event did to its object.
type Action string

// The actions.
const (
	Created Action = "created"
	Updated Action = "updated"
	Deleted Action = "deleted"
	Granted Action = "granted" // to a pending claim
	Renewed Action = "renewed"
	Expired Action = "expired"
)

// Event is one change. Its record is the object as the change left it or, if
// deleted, as it last was.
type Event struct {
	Revision int64
	// Follows is the [Head.Stamp] that the event's transaction found.
	Follows int64
	At      time.Time
	Actor   string
	Action  Action
	Reason  string
	// IdempotencyKey, if any, is unique among events. Fingerprint identifies the
	// request that carried it.
	IdempotencyKey, Fingerprint string
	Record
}

const eventColumns = "revision, follows, happened_at, actor, action, reason, idempotency_key, fingerprint, " + recordColumns

func (e *Event) columns() []any {
	return append([]any{
		&e.Revision, &e.Follows, (*micros)(&e.At), &e.Actor, (*string)(&e.Action), &e.Reason, (*optionalText)(&e.IdempotencyKey), &e.Fingerprint,
	}, e.Record.columns()...)
}

// EventsAfter reads up to limit events that follow a revision, in order.
func (r Reader) EventsAfter(ctx context.Context, revision int64, limit int) ([]Event, error) {
	return collect(ctx, r, (*Event).columns, "SELECT "+eventColumns+" FROM events WHERE revision > $1 ORDER BY revision LIMIT $2", revision, limit)
}

// EventsByKey finds the events that carry these idempotency keys.
func (r Reader) EventsByKey(ctx context.Context, keys []string) (map[string]Event, error) {
	found := map[string]Event{}
	if len(keys) == 0 {
		return found, nil
	}
	// Padding to a power of two leaves few statements to prepare.
	args := make([]any, 1<<bits.Len(uint(len(keys)-1)))
	for i := range args {
		args[i] = keys[min(i, len(keys)-1)]
	}
	err := scanAll(ctx, r, (*Event).columns, func(e Event) error { found[e.IdempotencyKey] = e; return nil },
		"SELECT "+eventColumns+" FROM events WHERE idempotency_key IN "+placeholders(len(args)), args...)
	return found, err
}

// pruning is the statement, if one is due, that removes old events after the
// ledger has gone from one head to another. It removes them faster than writes
// add them, but never many at once.
func pruning(from, to Head) []statement {
	const eventsBetween, removedForEach = 64, 4
	due := to.Revision/eventsBetween - from.Revision/eventsBetween
	if due == 0 {
		return nil
	}
	return []statement{{
		"DELETE FROM events WHERE revision BETWEEN (SELECT min(revision) FROM events) AND (SELECT min(revision) FROM events) + $1 AND happened_at < $2",
		[]any{due*eventsBetween*removedForEach - 1, to.Clock.Add(-Retention).UnixMicro()},
	}}
}
