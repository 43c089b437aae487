package store_test

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/pgtest"
)

func backUp(t *testing.T, location string) []byte {
	t.Helper()
	var backup bytes.Buffer
	must(store.Backup(t.Context(), location, &backup))(t)
	return backup.Bytes()
}

func restore(t *testing.T, location string, backup []byte) error {
	_, err := store.Restore(t.Context(), location, bytes.NewReader(backup))
	return err
}

func smallBackup(t *testing.T) []byte {
	t.Helper()
	location := dibstest.SQLite.Database(t)
	commit(t, open(t, location, store.Options{}), claim("a"), claim("b"))
	return backUp(t, location)
}

// edited is a backup with its text changed, and a checksum to match.
func edited(t *testing.T, backup []byte, old, replacement string) []byte {
	t.Helper()
	text := string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(backup)))(t)))(t))
	if !strings.Contains(text, old) {
		t.Fatalf("no %q in:\n%s", old, text)
	}
	var changed bytes.Buffer
	zipped := gzip.NewWriter(&changed)
	must(io.WriteString(zipped, strings.Replace(text, old, replacement, 1)))(t)
	check(t, zipped.Close())
	return changed.Bytes()
}

// contents is every cell of every table of a SQLite file, found without the store's help.
func contents(t *testing.T, path string) []string {
	t.Helper()
	db := must(sql.Open("sqlite", path))(t)
	defer db.Close()
	column := func(query string) (values []string) {
		rows := must(db.QueryContext(t.Context(), query))(t)
		defer rows.Close()
		for rows.Next() {
			values = append(values, "")
			check(t, rows.Scan(&values[len(values)-1]))
		}
		check(t, rows.Err())
		return values
	}
	ofOtherTypes := column(`SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND c.type NOT IN ('BIGINT', 'TEXT')`)
	expect(t, ofOtherTypes, nil)
	var rows []string
	for _, query := range column(`SELECT 'SELECT ''' || t.name || ''' || ' ||
		group_concat('quote(' || c.name || ')', ' || '','' || ') || ' FROM ' || t.name
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.name`) {
		rows = append(rows, column(query)...)
	}
	slices.Sort(rows)
	return rows
}

func TestBackupCarriesEveryCellToEitherEngineAndBack(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		first, between, last := dibstest.SQLite.Database(t), engine.Database(t), dibstest.SQLite.Database(t)
		db := open(t, first, store.Options{})
		odd := claim("null, \"π\" <\u2028> '); --\n")
		odd.IdempotencyKey = "123"
		odd.Record.StartsAt, odd.Record.EndsAt, odd.Record.Holds = noon, noon, []api.Hold{{Instance: "n"}}
		commit(t, db, append(claims("c", 300), odd)...)

		check(t, restore(t, between, backUp(t, first)))
		check(t, restore(t, last, backUp(t, between)))
		expect(t, contents(t, last), contents(t, first))
		expect(t, len(contents(t, last)), 1+302+301+302) // the ledger, objects, events and bodies
		restored := open(t, between, store.Options{MustExist: true})
		expect(t, restored.Identity(), db.Identity())
		expect(t, commit(t, restored, claim("next"))[0].Revision, 302)
	})
}

func TestBackupCarriesPlansPastUseSettingsAndNoticesAcrossEngines(t *testing.T) {
	t.Parallel()
	backup := must(os.ReadFile(filepath.Join("..", "..", "testdata", "formats", "2", "backup.dibs.gz")))(t)
	first, between, last := dibstest.SQLite.Database(t), dibstest.Postgres.Database(t), dibstest.SQLite.Database(t)
	check(t, restore(t, first, backup))
	check(t, restore(t, between, backup))
	check(t, restore(t, last, backUp(t, between)))
	expect(t, contents(t, last), contents(t, first))
	db := open(t, between, store.Options{})
	expect(t, len(must(db.Plans(t.Context(), 0))(t)), 1)
	expect(t, len(must(db.PastUse(t.Context()))(t)), 3)

	fleet := dibstest.Mode{Engine: dibstest.Postgres}.Open(t, between)
	fleet.Clock.Set(must(db.Head(t.Context()))(t).Clock)
	expect(t, *must(fleet.Client.Settings(t.Context()))(t).QueueOrder, "fair")
	victim := dibstest.Find[api.Reservation](fleet, "sweep")
	fleet.Clock.Set(victim.ExpiresAt.Add(time.Minute))
	expect(t, dibstest.Find[api.Reservation](fleet, "sweep").EndReason, api.EndedByPreemption)
	expect(t, dibstest.Find[api.Reservation](fleet, "urgent").HeldFrom, victim.ExpiresAt)
}

func TestBackupOfABusyDatabaseIsOfOneInstant(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		location := engine.Database(t)
		db := open(t, location, store.Options{})
		// Whenever the backup writes, so does someone else.
		var backup bytes.Buffer
		writes := 0
		info := must(store.Backup(t.Context(), location, writerFunc(func(data []byte) (int, error) {
			writes++
			commit(t, db, claim(fmt.Sprint(writes)))
			return backup.Write(data)
		})))(t)

		copied := dibstest.SQLite.Database(t)
		check(t, restore(t, copied, backup.Bytes()))
		restored := open(t, copied, store.Options{})
		expect(t, []int64{info.Revision, must(restored.Head(t.Context()))(t).Revision}, []int64{0, 0})
		expect(t, names(t, restored.Reader), nil)
		expect(t, must(restored.EventsToReplay(t.Context(), 0, 10))(t), nil)
	})
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }

// unzipped is what a backup says, or nil if gzip finds it damaged.
func unzipped(backup []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(backup))
	if err != nil {
		return nil
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		return nil
	}
	return text
}

func TestDamagedBackupIsRefusedBeforeAnythingIsCreated(t *testing.T) {
	t.Parallel()
	whole, target := smallBackup(t), dibstest.SQLite.Database(t)
	const gzipHeader = 10 // most of which means nothing
	for i := gzipHeader; i < len(whole); i++ {
		if i%16 != 0 && i < len(whole)-8 {
			continue
		}
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x10
		if !bytes.Equal(unzipped(flipped), unzipped(whole)) { // a bit of padding means nothing either
			dibstest.ExpectError(t, restore(t, target, flipped), api.Invalid, "Nothing was restored")
		}
		dibstest.ExpectError(t, restore(t, target, whole[:i]), api.Invalid, "cut short")
	}
	for says, backup := range map[string][]byte{
		"Not a dibs backup": nil,
		"Upgrade dibs":      edited(t, whole, `"format":`, `"format":99`),
		"lacks the table":   edited(t, whole, `"objects"`, `"objects; DROP TABLE ledger"`),
		"values for":        edited(t, whole, `["a",`, `[`),
		"goes on after":     slices.Concat(whole, whole),
	} {
		dibstest.ExpectError(t, restore(t, target, backup), api.Invalid, says)
	}
	if _, err := os.Stat(target); err == nil {
		t.Error("the target was created")
	}
}

func TestRestoreThatFailsHalfWayLeavesTheTargetEmpty(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		whole, target := smallBackup(t), engine.Database(t)
		dibstest.ExpectError(t, restore(t, target, edited(t, whole, `["b",`, `["a",`)), api.Internal)
		check(t, restore(t, target, whole))
	})
}

func TestRestoreOverwritesNothingEvenInARace(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		backup, target := smallBackup(t), engine.Database(t)
		results := make([]error, 3)
		var all sync.WaitGroup
		for i := range results {
			all.Go(func() { results[i] = restore(t, target, backup) })
		}
		all.Wait()
		refusals := slices.DeleteFunc(results, func(err error) bool { return err == nil })
		expect(t, len(refusals), 2)

		db := open(t, target, store.Options{})
		commit(t, db, claim("since"))
		for _, err := range append(refusals, restore(t, target, backup)) {
			dibstest.ExpectError(t, err, api.Conflict, "overwrites nothing")
		}
		expect(t, names(t, db.Reader), []string{"a", "b", "since"})
	})
}

func TestRestoreRefusesWhatBelongsToSomethingElse(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		target := engine.Database(t)
		execute(t, target, "CREATE TABLE invoices (total BIGINT)")
		dibstest.ExpectError(t, restore(t, target, smallBackup(t)), api.WrongDatabase, "Not a dibs database")
	})
}

func TestRestoreRefusesThePathOfAFileThatWasRemovedWhileInUse(t *testing.T) {
	t.Parallel()
	path := dibstest.SQLite.Database(t)
	open(t, path, store.Options{})
	check(t, os.Remove(path))
	dibstest.ExpectError(t, restore(t, path, smallBackup(t)), api.Conflict, path+"-wal", "Stop whatever uses it")
}

func TestBackupLeavesOutTablesThatOthersHaveAdded(t *testing.T) {
	t.Parallel()
	location := pgtest.Database(t)
	open(t, location, store.Options{})
	execute(t, location, "CREATE TABLE reports (at TIMESTAMP); INSERT INTO reports VALUES (now())")
	check(t, restore(t, dibstest.SQLite.Database(t), backUp(t, location)))
}
