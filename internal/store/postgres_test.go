package store_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/pgtest"
)

func ask[T any](t *testing.T, url, query string) (answer T) {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), url))(t)
	defer conn.Close(t.Context())
	check(t, conn.QueryRow(t.Context(), query).Scan(&answer))
	return answer
}

func TestSchemaOfSomethingElseIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"invoices", "ledger"} {
		url := pgtest.Database(t)
		pgtest.Exec(t, url, "CREATE TABLE "+table+" (format BIGINT)")
		_, err := store.Open(t.Context(), url, store.Options{})
		dibstest.ExpectError(t, err, api.WrongDatabase, table, "left as it is", "search_path=")
		const listTables = "SELECT array_agg(tablename::text) FROM pg_tables WHERE schemaname = current_schema()"
		expect(t, ask[[]string](t, url, listTables), []string{table})
	}
}

func TestEitherSchemeAndAListOfHostsOpenTheSameDatabase(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	deadHost := must(pgtest.FreeAddress())(t)
	respelled := strings.NewReplacer("postgres:", "postgresql:", "@", "@"+deadHost+",").Replace(url)
	expect(t, open(t, respelled, store.Options{}).Identity(), open(t, url, store.Options{}).Identity())
}

func TestFailuresToOpenAreExplainedWithoutThePassword(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	config := must(pgx.ParseConfig(url))(t)
	server, nobody := fmt.Sprintf("%s:%d", config.Host, config.Port), must(pgtest.FreeAddress())(t)
	const secret = "hunter2"
	for _, c := range []struct {
		url  string
		code api.Code
		says string
	}{
		{"postgres://dibs:" + secret + "@" + server + "/postgres", api.WrongDatabase, "password authentication failed"},
		{"postgres://dibs:" + secret + "@" + nobody + "/postgres", api.Unavailable, "connection refused"},
		{"postgres://" + nobody + "/postgres?password=" + secret, api.Unavailable, "that PostgreSQL is running"},
		{"postgres://" + nobody + "/" + secret + "@" + server + "/postgres", api.WrongDatabase, "percent-encode"},
		{"postgres://dibs:a@" + secret + "@" + server + "/postgres", api.WrongDatabase, "percent-encode"},
		{"postgres://dibs:%" + secret + "@" + server + "/postgres", api.WrongDatabase, "percent-encode"},
		{"postgres:/dibs:" + secret + "@" + server, api.WrongDatabase, "is malformed"},
		{"postgress://dibs:" + secret + "@" + server, api.WrongDatabase, "starts neither"},
		{"host=127.0.0.1 password=" + secret, api.WrongDatabase, "Write the settings as postgres://"},
		{url + "&sslmode=verify-full&sslrootcert=" + t.TempDir() + "/absent.pem", api.WrongDatabase, "absent.pem"},
		{url + "&pool_max_conns=1", api.WrongDatabase, "at least 2"},
		{url + "&sslmod=require", api.WrongDatabase, "sslmod"},
		{url + "_absent", api.WrongDatabase, "CREATE SCHEMA"},
		{strings.Replace(url, "/postgres?", "/absent?", 1), api.WrongDatabase, "createdb"},
		{url + "&default_transaction_read_only=on", api.Unavailable, "only the primary"},
	} {
		t.Run(c.says, func(t *testing.T) {
			_, err := store.Open(t.Context(), c.url, store.Options{})
			dibstest.ExpectError(t, err, c.code, c.says)
			if text := err.Error(); strings.Contains(text, secret) || strings.Contains(text, config.Password) {
				t.Errorf("the password is in %q", text)
			}
		})
	}
}

func TestEverySessionHasTimeoutsAndDurableCommits(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	db := open(t, url+"&synchronous_commit=off", store.Options{})
	pgtest.Exec(t, url, `ALTER TABLE events ADD settings TEXT DEFAULT
		current_setting('lock_timeout') || ' ' || current_setting('idle_in_transaction_session_timeout') || ' ' ||
		current_setting('synchronous_commit')`)
	commit(t, db, claim("a"))
	expect(t, ask[string](t, url, "SELECT settings FROM events"), "30s 15s on")
}

func TestProcessKeepsToAFewConnections(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	db := open(t, url+"&application_name=counted", store.Options{})
	var all sync.WaitGroup
	for i := range 30 {
		all.Go(func() { commit(t, db, claim(fmt.Sprint(i))); names(t, db.Reader) })
	}
	all.Wait()
	expect(t, ask[int](t, url, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'counted'"), 3)
}

func TestCrashOfTheServerIsUnavailableUntilItRecovers(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	db := open(t, server.Database(t), store.Options{})
	commit(t, db, claim("acknowledged"))
	tx := must(db.Begin(t.Context()))(t)
	tx.Append(claim("interrupted"))
	names(t, db.Reader)

	check(t, server.Crash())
	dibstest.ExpectError(t, tx.Commit(t.Context()), api.Unavailable, "may or may not")
	_, readErr := db.Head(t.Context())
	_, writeErr := tryCommit(t, db, claim("refused"))
	dibstest.ExpectError(t, readErr, api.Unavailable)
	dibstest.ExpectError(t, writeErr, api.Unavailable)
	if text := errors.Join(readErr, writeErr).Error(); strings.Contains(text, server.Password) {
		t.Errorf("the password is in %q", text)
	}

	check(t, server.Recover())
	commit(t, db, claim("after"))
	expect(t, names(t, db.Reader), []string{"acknowledged", "after"})
}

func TestLookupsStayOnTheirIndexesWhileANewDatabaseGrows(t *testing.T) {
	t.Parallel()
	const commits, each = 40, 32
	url := pgtest.Database(t)
	db := must(store.Open(t.Context(), url, store.Options{}))(t)
	for i := range commits {
		tx := must(db.Begin(t.Context()))(t)
		var keys []string
		for _, event := range claims(fmt.Sprint(i, "-"), each) {
			event.IdempotencyKey = event.Record.ID
			keys = append(keys, event.IdempotencyKey)
			must(tx.List(t.Context(), store.Listing{Kind: event.Record.Kind, Name: event.Record.Name, Limit: 1}))(t)
			tx.Append(event)
		}
		must(tx.EventsByKey(t.Context(), keys))(t)
		check(t, tx.Commit(t.Context()))
	}
	check(t, db.Close())

	const ofOurs = " FROM pg_stat_user_tables WHERE schemaname = current_schema()"
	for ask[int](t, url, "SELECT max(n_tup_ins)"+ofOurs) < commits*each { // a session reports when it has ended
		time.Sleep(20 * time.Millisecond)
	}
	// Finding the keys and looking for events to prune accounts for 5 rows a write.
	if read := ask[int](t, url, "SELECT sum(seq_tup_read + idx_tup_fetch)::BIGINT"+ofOurs); read > 8*commits*each {
		t.Errorf("%d writes read %d rows", commits*each, read)
	}
}
