package store_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/pgtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func open(t *testing.T, location string, options store.Options) *store.Store {
	t.Helper()
	db := must(store.Open(t.Context(), location, options))(t)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// claim is the creation of a reservation whose id is its name.
func claim(name string) store.Event {
	return store.Event{Action: api.ActionCreated, Record: store.Record{
		ID: name, Kind: api.KindReservation, Project: "default", Name: name, State: api.StateGranted, Body: "{}",
	}}
}

func claims(prefix string, count int) []store.Event {
	events := make([]store.Event, count)
	for i := range events {
		events[i] = claim(fmt.Sprint(prefix, i))
	}
	return events
}

// bulky is a claim that takes so many bytes.
func bulky(name string, bytes int) store.Event {
	event := claim(name)
	event.Record.Body = strings.Repeat("x", bytes)
	return event
}

func tryCommit(t *testing.T, db *store.Store, events ...store.Event) ([]store.Event, error) {
	tx, err := db.Begin(t.Context())
	if err != nil {
		return nil, err
	}
	written := make([]store.Event, len(events))
	for i, event := range events {
		written[i] = tx.Append(event)
	}
	return written, tx.Commit(t.Context())
}

func commit(t *testing.T, db *store.Store, events ...store.Event) []store.Event {
	t.Helper()
	return must(tryCommit(t, db, events...))(t)
}

func names(t *testing.T, db store.Reader) []string {
	t.Helper()
	var names []string
	for _, record := range must(db.List(t.Context(), store.Listing{Kind: api.KindReservation, Limit: 100_000}))(t) {
		names = append(names, record.Name)
	}
	return names
}

// execute runs SQL behind the store's back.
func execute(t *testing.T, location, statements string) {
	t.Helper()
	if strings.HasPrefix(location, "postgres://") {
		pgtest.Exec(t, location, statements)
		return
	}
	db := must(sql.Open("sqlite", location))(t)
	must(db.ExecContext(t.Context(), statements))(t)
	check(t, db.Close())
}
