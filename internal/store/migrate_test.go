package store_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// This test changes the package's migrations, and so does not run in parallel.
func TestLaterVersionMigratesADatabaseOrItsBackupWhollyOrNotAtAll(t *testing.T) {
	const upgrade = `CREATE TABLE notes (note TEXT);
		INSERT INTO notes SELECT 'about ' || name FROM objects WHERE kind = 'reservation';`
	for _, engine := range []dibstest.Engine{dibstest.SQLite, dibstest.Postgres} {
		t.Run(string(engine), func(t *testing.T) {
			location := engine.Database(t)
			earlier := open(t, location, store.Options{})
			commit(t, earlier, claim("a"))

			undo := store.AddMigration(upgrade + "CREATE TABLE ledger (taken TEXT);")
			_, err := store.Open(t.Context(), location, store.Options{})
			undo()
			dibstest.ExpectError(t, err, api.Internal, "already exists")

			undo = store.AddMigration(upgrade)
			oldBackup := backUp(t, location)
			undo()
			commit(t, earlier, claim("b")) // so neither the failure nor the backup migrated it

			t.Cleanup(store.AddMigration(upgrade))
			expect(t, open(t, location, store.Options{}).Identity(), earlier.Identity())
			expect(t, notesIn(t, backUp(t, location)), []string{"notes'about a'", "notes'about b'"})
			expect(t, notesIn(t, oldBackup), []string{"notes'about a'"})
		})
	}
}

func notesIn(t *testing.T, backup []byte) []string {
	t.Helper()
	path := dibstest.SQLite.Database(t)
	check(t, restore(t, path, backup))
	return slices.DeleteFunc(contents(t, path), func(row string) bool { return !strings.HasPrefix(row, "notes") })
}
