package store_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// files is the contents of a folder, but for SQLite's shared memory, which holds no data.
func files(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	found := map[string][]byte{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, "-shm") {
			found[path], err = os.ReadFile(path)
		}
		return err
	}))
	return found
}

func TestFileThatIsNotAUsableDatabaseIsRefusedAndLeftAsItWas(t *testing.T) {
	t.Parallel()
	text := func(content string) func(*testing.T, string) {
		return func(t *testing.T, path string) { check(t, os.WriteFile(path, []byte(content), 0o600)) }
	}
	statements := func(sql string) func(*testing.T, string) {
		return func(t *testing.T, path string) { execute(t, path, sql) }
	}
	ours := func(then func(*testing.T, string)) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			db := must(store.Open(t.Context(), path, store.Options{}))(t)
			commit(t, db, claims("c", 200)...)
			check(t, db.Close())
			then(t, path)
		}
	}
	cut := func(bytes int64) func(*testing.T, string) {
		return ours(func(t *testing.T, path string) {
			check(t, os.Truncate(path, must(os.Stat(path))(t).Size()-bytes))
		})
	}
	const foreign = "dibs did not make it"
	for name, c := range map[string]struct {
		make func(*testing.T, string)
		code api.Code
		says string
	}{
		"text":                      {text(strings.Repeat("resource {}\n", 500)), api.WrongDatabase, foreign},
		"one byte":                  {text("x"), api.WrongDatabase, foreign},
		"another program's":         {statements("CREATE TABLE ledger (format BIGINT)"), api.WrongDatabase, foreign},
		"another's, with no tables": {statements("PRAGMA application_id = 7"), api.WrongDatabase, foreign},
		"another's, with logging": {
			statements("PRAGMA journal_mode = WAL; CREATE TABLE t (x)"), api.WrongDatabase, foreign,
		},
		"another's, after a crash": {crashedElsewhere, api.WrongDatabase, foreign},
		"a folder": {
			func(t *testing.T, path string) { check(t, os.Mkdir(path, 0o700)) }, api.WrongDatabase, "is not a file",
		},
		"a newer format": {
			ours(statements("UPDATE ledger SET format = 999; PRAGMA journal_mode = DELETE")), api.WrongDatabase,
			"Upgrade dibs",
		},
		"short of some pages": {cut(3 * 4096), api.Internal, "cut short"},
		"short of a byte":     {cut(1), api.Internal, "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := dibstest.SQLite.Database(t)
			c.make(t, path)
			before := files(t, filepath.Dir(path))
			_, err := store.Open(t.Context(), path, store.Options{})
			dibstest.ExpectError(t, err, c.code, c.says)
			expect(t, files(t, filepath.Dir(path)), before)
		})
	}
}

// crashedElsewhere leaves another program's database with a log that is not merged yet.
func crashedElsewhere(t *testing.T, path string) {
	live := dibstest.SQLite.Database(t)
	db := must(sql.Open("sqlite", live))(t)
	defer db.Close()
	must(db.ExecContext(t.Context(), "PRAGMA journal_mode = WAL; CREATE TABLE t (x)"))(t)
	for _, suffix := range []string{"", "-wal"} {
		check(t, os.WriteFile(path+suffix, must(os.ReadFile(live+suffix))(t), 0o600))
	}
}

func TestAnyPathNamesExactlyThatFile(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"my fleet.db", "a?mode=ro", "a#b", "100%", "%41", "a&b=c", "file:x", "π'\".db", "postgres",
	} {
		dir := filepath.Join(t.TempDir(), name)
		check(t, os.Mkdir(dir, 0o700))
		db := must(store.Open(t.Context(), filepath.Join(dir, name), store.Options{}))(t)
		commit(t, db, claim("a"))
		check(t, db.Close())
		if found := files(t, filepath.Dir(dir)); len(found) != 1 || found[filepath.Join(dir, name)] == nil {
			t.Errorf("%q did not make that file alone", name)
		}
	}
}

func TestPathThatCannotBeADatabaseIsExplained(t *testing.T) {
	t.Parallel()
	for location, says := range map[string]string{
		filepath.Join(t.TempDir(), "absent", "dibs.db"): "does not exist. Create it",
		":memory:":           "starts neither",
		"sqlite:///tmp/x.db": `"sqlite" starts neither`,
	} {
		_, err := store.Open(t.Context(), location, store.Options{})
		dibstest.ExpectError(t, err, api.WrongDatabase, says)
	}
}

func TestFileThatIsReplacedWhileOpenTakesNoMoreWrites(t *testing.T) {
	t.Parallel()
	path := dibstest.SQLite.Database(t)
	db := open(t, path, store.Options{})
	check(t, os.Rename(path, path+".old"))
	check(t, os.WriteFile(path, nil, 0o600))
	_, err := tryCommit(t, db, claim("lost"))
	dibstest.ExpectError(t, err, api.WrongDatabase, "replaced while it was open")
}

func TestLogStaysBoundedThoughReadsNeverPause(t *testing.T) {
	t.Parallel()
	path := dibstest.SQLite.Database(t)
	db := open(t, path, store.Options{})
	done := make(chan struct{})
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(done)
	for i := range 3 {
		readers.Go(func() {
			for reading := true; reading; {
				check(t, db.Snapshot(t.Context(), func(view store.Reader) error {
					_, err := view.Head(t.Context())
					select {
					case <-done:
						reading = false
					case <-time.After(time.Duration(50+10*i) * time.Millisecond):
					}
					return err
				}))
			}
		})
	}
	const mebibyte, written = 1 << 20, 64
	var longest int64
	for i := range written {
		commit(t, db, bulky(fmt.Sprint(i), mebibyte/2))
		longest = max(longest, must(os.Stat(path+"-wal"))(t).Size())
	}
	if longest > 56*mebibyte {
		t.Errorf("the log reached %d MiB while %d were written", longest/mebibyte, written)
	}
}

func TestWriteWithNoRoomChangesNothingAndTheNextWorks(t *testing.T) {
	t.Parallel()
	db := open(t, dibstest.SQLite.Database(t), store.Options{})
	check(t, db.LimitPages(100))
	_, err := tryCommit(t, db, claim("fits"), bulky("does not", 1<<20), claim("would fit"))
	dibstest.ExpectError(t, err, api.StorageFull, "is full", "Nothing was changed")
	expect(t, names(t, db.Reader), nil)

	check(t, db.LimitPages(1000))
	expect(t, commit(t, db, bulky("does now", 1<<20))[0].Revision, 1)
}

func TestABackupGivenAsTheDatabaseNamesRestore(t *testing.T) {
	t.Parallel()
	// The backup of an empty database is smaller than a page, so it is refused before SQLite sees it.
	for _, count := range []int{0, 500} {
		location := dibstest.SQLite.Database(t)
		commit(t, open(t, location, store.Options{}), claims("c", count)...)
		var backup bytes.Buffer
		must(store.Backup(t.Context(), location, &backup))(t)
		path := dibstest.SQLite.Database(t)
		check(t, os.WriteFile(path, backup.Bytes(), 0o600))

		_, err := store.Open(t.Context(), path, store.Options{})
		dibstest.ExpectError(t, err, api.WrongDatabase, "is a backup", "dibs restore")
		expect(t, files(t, filepath.Dir(path)), map[string][]byte{path: backup.Bytes()})
	}
}
