package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Event is one change. Its record is the object as the change left it or, if deleted, as it last was.
// One write may make several events, which commit together.
type Event struct {
	Revision int64
	// Follows is the [Head.Stamp] that the event's transaction found.
	Follows int64
	At      time.Time
	Actor   string
	Action  api.Action
	Reason  string
	// Differences belong to an update, and Forced to a release.
	Differences Differences
	Forced      bool
	// IdempotencyKey, if any, is unique among events. Fingerprint identifies the request that carried it.
	IdempotencyKey, Fingerprint string
	Record                      Record
}

// Differences says what an update has changed.
type Differences struct {
	Listed []api.Change `json:"listed"`
	// More is how many changes are not listed.
	More int `json:"more,omitempty"`
}

// WritesBody reports whether an action stores a new body and new holds. The others keep those that the object has.
func WritesBody(action api.Action) bool {
	return action == api.ActionCreated || action == api.ActionUpdated || action == api.ActionGranted ||
		action == api.ActionReset || action == api.ActionRepaired || action.ChangesCondition()
}

const eventColumns = "revision, follows, happened_at, actor, action, reason, idempotency_key, fingerprint, " +
	"changes, forced, " + recordColumns

// fields lists where the values of eventColumns are read into, or written from.
func (e *Event) fields() []any {
	own := []any{
		&e.Revision, &e.Follows, (*micros)(&e.At), &e.Actor, (*string)(&e.Action), &e.Reason,
		(*optionalText)(&e.IdempotencyKey), &e.Fingerprint, (*differencesText)(&e.Differences), (*flag)(&e.Forced),
	}
	return append(own, e.Record.fields()...)
}

// EventsToReplay reads up to limit events that follow a revision, in order. An event that wrote a body comes
// with the holds and the body that [Reader.Load] would give, and any other comes with neither.
func (r Reader) EventsToReplay(ctx context.Context, revision int64, limit int) ([]Event, error) {
	const query = "SELECT " + eventColumns +
		", CASE WHEN body_id = revision THEN " + selectHolds + " END" +
		", CASE WHEN body_id = revision THEN " + selectBodyUnlessGranted + " ELSE '' END" +
		" FROM events WHERE revision > $1 ORDER BY revision LIMIT $2"
	fields := func(e *Event) []any { return append(e.fields(), (*holdList)(&e.Record.Holds), &e.Record.Body) }
	return collect(ctx, r, fields, query, revision, limit)
}

// EventsByKey finds the events that carry these idempotency keys, with their bodies.
func (r Reader) EventsByKey(ctx context.Context, keys []string) (map[string]Event, error) {
	const query = "SELECT " + eventColumns + ", " + selectBody + " FROM events WHERE idempotency_key IN "
	fields := func(e *Event) []any { return append(e.fields(), &e.Record.Body) }
	events, err := collectIn(ctx, r, fields, query, keys)
	byKey := make(map[string]Event, len(events))
	for _, event := range events {
		byKey[event.IdempotencyKey] = event
	}
	return byKey, err
}

// History reads the latest events of the object with an id that come before a revision. They are newest first,
// and have no bodies. It leaves out the notices, which change nothing.
func (r Reader) History(ctx context.Context, id string, before int64, limit int) ([]Event, error) {
	const query = "SELECT " + eventColumns + " FROM events WHERE id = $1 AND revision < $2 " +
		"AND action NOT IN ('expiring', 'degraded') ORDER BY revision DESC LIMIT $3"
	return collect(ctx, r.readingOnly(id), (*Event).fields, query, id, before, limit)
}

// EventRange picks the events between two revisions, which are both left out.
type EventRange struct {
	After, Before int64
	// Object, unless empty, picks the events of the objects with this id or name.
	Object string
	// Action, unless empty, picks the events with this action, and Actors those of any of these actors.
	Action api.Action
	Actors []string
	// Project, unless empty, leaves out the claims and tokens of other projects.
	Project string
	// NewestFirst reads the range from its end.
	NewestFirst bool
	Limit       int
}

// SizedEvent is an event without its body, and the length of that body.
type SizedEvent struct {
	Event     Event
	BodyBytes int64
}

// Events reads the first events of a range. [Reader.Bodies] reads the bodies of those that are wanted.
func (r Reader) Events(ctx context.Context, wanted EventRange) ([]SizedEvent, error) {
	if !Storable(wanted.Object + " " + wanted.Project + " " + strings.Join(wanted.Actors, " ")) {
		return nil, nil
	}
	var args []any
	parameter := func(value any) string {
		args = append(args, value)
		return fmt.Sprintf("$%d", len(args))
	}
	inRange := "revision > " + parameter(wanted.After) + " AND revision < " + parameter(wanted.Before)
	if wanted.Action != "" {
		inRange += " AND action = " + parameter(string(wanted.Action))
	}
	if len(wanted.Actors) > 0 {
		actors := make([]string, len(wanted.Actors))
		for i, actor := range wanted.Actors {
			actors[i] = parameter(actor)
		}
		inRange += " AND actor IN (" + strings.Join(actors, ", ") + ")"
	}
	if wanted.Project != "" {
		inRange += " AND project IN ('', " + parameter(wanted.Project) + ")"
	}
	order := " ORDER BY revision"
	if wanted.NewestFirst {
		order += " DESC"
	}
	firstFew := order + " LIMIT " + parameter(wanted.Limit)

	source := "events WHERE " + inRange
	if wanted.Object != "" {
		// With an OR in place of the union, a planner may go through all events in order.
		isObject := " = " + parameter(wanted.Object) + " AND " + inRange + firstFew
		source = "(SELECT * FROM (SELECT * FROM events WHERE id" + isObject + ") by_id UNION " +
			"SELECT * FROM (SELECT * FROM events WHERE name" + isObject + ") by_name) found"
	}
	const bodyBytes = "(SELECT octet_length(body) FROM bodies WHERE bodies.id = body_id)"
	fields := func(e *SizedEvent) []any { return append(e.Event.fields(), &e.BodyBytes) }
	return collect(ctx, r, fields, "SELECT "+eventColumns+", "+bodyBytes+" FROM "+source+firstFew, args...)
}

// OldestRevision is that of the oldest event that is kept, or 0 if there is none.
func (r Reader) OldestRevision(ctx context.Context) (int64, error) {
	var revision int64
	err := r.q.QueryRowContext(ctx, "SELECT COALESCE(min(revision), 0) FROM events").Scan(&revision)
	return revision, r.explain(err)
}

// Bodies reads the bodies with these ids. To be sure of finding them, use the snapshot that gave the ids.
func (r Reader) Bodies(ctx context.Context, ids []int64) (map[int64]string, error) {
	fields := func(record *Record) []any { return []any{&record.BodyID, &record.Body} }
	records, err := collectIn(ctx, r, fields, "SELECT id, body FROM bodies WHERE id IN ", ids)
	bodies := make(map[int64]string, len(records))
	for _, record := range records {
		bodies[record.BodyID] = record.Body
	}
	return bodies, err
}
