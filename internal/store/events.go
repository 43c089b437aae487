package store

import (
	"context"
	"time"
)

// Action is what an event did to its object.
type Action string

// The actions.
const (
	Created Action = "created"
	Updated Action = "updated"
	Deleted Action = "deleted"
)

// Event is one change. Its record is the object as the change left it or, if
// deleted, as it last was.
type Event struct {
	Revision int64
	At       time.Time
	Actor    string
	Action   Action
	// IdempotencyKey, if any, is unique among events. Fingerprint identifies the
	// request that carried it.
	IdempotencyKey, Fingerprint string
	Record
}

const eventColumns = "revision, happened_at, actor, action, idempotency_key, fingerprint, " + recordColumns

func (e *Event) columns() []any {
	return append([]any{
		&e.Revision, (*micros)(&e.At), &e.Actor, (*string)(&e.Action), (*optionalText)(&e.IdempotencyKey), &e.Fingerprint,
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
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = key
	}
	err := scanAll(ctx, r, (*Event).columns, func(e Event) error { found[e.IdempotencyKey] = e; return nil },
		"SELECT "+eventColumns+" FROM events WHERE idempotency_key IN "+placeholders(1, len(keys)), args...)
	return found, err
}
