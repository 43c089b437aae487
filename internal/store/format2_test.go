package store_test

import (
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// format1Rows has a claim in each state and the events of one of them, as format 1 stored them.
// The events of the other two have been pruned.
const format1Rows = `
	INSERT INTO objects (id, position, kind, project, name, group_id, starts_at, ends_at, ask_by, ended,
		holds, body) VALUES
		('waits', 1, 'resource_group', 'default', 'w', '', NULL, 9000000, 8000000, 0, NULL, '{"v":"waits"}'),
		('ended', 2, 'reservation', 'default', 'e', '', 1000000, 2000000, NULL, 3, NULL, '{"v":"ended"}'),
		('holds', 4, 'reservation', 'default', 'h', '', 1000000, 7000000, NULL, 0,
			'[{"instance":"n"}]', '{"v":"renewed"}');
	INSERT INTO events (revision, follows, happened_at, actor, action, reason, idempotency_key, fingerprint,
		id, position, kind, project, name, group_id, starts_at, ends_at, ask_by, ended, holds, body) VALUES
		(4, 0, 1000000, 'ci', 'created', '', 'key', 'print',
			'holds', 4, 'reservation', 'default', 'h', '', 1000000, 5000000, NULL, 0,
			'[{"instance":"n"}]', '{"v":"new"}'),
		(5, 0, 2000000, 'ci', 'renewed', '', NULL, '',
			'holds', 4, 'reservation', 'default', 'h', '', 1000000, 7000000, NULL, 0,
			'[{"instance":"n"}]', '{"v":"renewed"}');
	UPDATE ledger SET revision = 5`

func TestFormat1IsMigratedWithEveryStateBodyAndEvent(t *testing.T) {
	// This test changes the package's migrations, and so does not run in parallel.
	for _, engine := range []dibstest.Engine{dibstest.SQLite, dibstest.Postgres} {
		t.Run(string(engine), func(t *testing.T) {
			location := engine.Database(t)
			undo := store.StopAtFormat(1)
			err := store.Migrate(t.Context(), location)
			undo()
			check(t, err)
			execute(t, location, format1Rows)

			db := open(t, location, store.Options{})
			second := func(n int64) time.Time { return time.Unix(n, 0).UTC() }
			var loaded []store.Record
			check(t, db.Load(t.Context(), func(r store.Record) error { loaded = append(loaded, r); return nil }))
			expect(t, loaded[0].State, "")
			expect(t, loaded[1:], []store.Record{{
				ID: "waits", Position: 1, Kind: api.KindResourceGroup, Project: "default", Name: "w",
				State: api.StatePending, EndsAt: second(9), AskBy: second(8), BodyID: -2, Body: `{"v":"waits"}`,
			}, {
				ID: "holds", Position: 4, Kind: api.KindReservation, Project: "default", Name: "h",
				State: api.StateGranted, StartsAt: second(1), EndsAt: second(7), EndSetAt: second(2), BodyID: -5,
				Holds: []api.Hold{{Instance: "n"}},
			}})
			ended, _, err := db.Get(t.Context(), "ended")
			check(t, err)
			expect(t, []string{string(ended.State), ended.Body}, []string{"expired", `{"v":"ended"}`})

			events := must(db.Events(t.Context(), store.EventRange{Object: "h", Before: 9, Limit: 9}))(t)
			ids := []int64{events[0].Event.Record.BodyID, events[1].Event.Record.BodyID}
			bodies := must(db.Bodies(t.Context(), ids))(t)
			expect(t, bodies, map[int64]string{4: `{"v":"new"}`, 5: `{"v":"renewed"}`})
			expect(t, must(db.EventsByKey(t.Context(), []string{"key"}))(t)["key"].Record.Body, `{"v":"new"}`)

			// A body that the migration took from an object goes when that is updated.
			commit(t, db, store.Event{Action: api.ActionUpdated, Record: loaded[2]})
			expect(t, len(must(db.Bodies(t.Context(), []int64{-5}))(t)), 0)
		})
	}
}
