package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

const (
	// applicationID, "dibs" in ASCII, marks the header of a file as ours.
	applicationID = 0x64696273
	// lockTimeout is how long a write waits for those of other processes.
	lockTimeout = 30 * time.Second
	// sqliteReaders bounds the connections that read beside the one that writes.
	sqliteReaders = 4
	// smallestDatabase is one page. SQLite would overwrite some smaller files.
	smallestDatabase = 512
)

// sqliteFile is a database in a file on a local disk.
type sqliteFile struct {
	path string
}

func openSQLite(ctx context.Context, location string, options Options) (*Store, error) {
	file, err := findFile(location, options.MustExist)
	if err != nil {
		return nil, err
	}
	s := &Store{Reader: Reader{engine: file}}
	if s.readers, err = file.pool(sqliteReaders, "deferred"); err != nil {
		return nil, err
	}
	if s.writer, err = file.pool(1, "immediate"); err != nil {
		return nil, errors.Join(err, s.readers.Close())
	}
	if err := file.adopt(ctx, s.writer, options.MustExist); err != nil {
		return nil, errors.Join(file.explain(err), s.Close())
	}
	return s, nil
}

func findFile(location string, mustExist bool) (sqliteFile, error) {
	const title = "Unusable database path"
	if scheme, _, isURL := strings.Cut(location, "://"); isURL || location == ":memory:" {
		return sqliteFile{}, api.Errorf(api.WrongDatabase, title, "A database is the path of a SQLite file, such as dibs.db, and %q starts no such path.", scheme)
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return sqliteFile{}, err
	}
	file := sqliteFile{path}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && mustExist:
		return file, file.missing()
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return file, api.Errorf(api.WrongDatabase, title, "The folder %s does not exist. Create it, or correct the path.", filepath.Dir(path))
		}
	case err != nil:
		return file, api.Errorf(api.WrongDatabase, title, "%v. Correct the path or its permissions.", err)
	case !info.Mode().IsRegular():
		return file, api.Errorf(api.WrongDatabase, title, "%s is not a file. Name one, such as %s.", path, filepath.Join(path, "dibs.db"))
	case info.Size() > 0 && info.Size() < smallestDatabase:
		return file, file.foreign()
	}
	return file, nil
}

func (f sqliteFile) pool(size int, locking string) (*sql.DB, error) {
	settings := url.Values{
		"_txlock": {locking},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds()), "synchronous(FULL)"},
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.path), "/"), RawQuery: settings.Encode()}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, f.explain(err)
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db, nil
}

// adopt turns on write-ahead logging, once sure that the file is ours or empty.
func (f sqliteFile) adopt(ctx context.Context, db *sql.DB, mustExist bool) error {
	format, err := f.format(ctx, db)
	if err != nil {
		return err
	}
	if format == 0 && mustExist {
		return f.missing()
	}
	// The switch does not honour the busy timeout when two processes try it at once.
	const pause = 10 * time.Millisecond
	for range lockTimeout / pause {
		if _, err = db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); resultCode(err) != sqlite3.SQLITE_BUSY {
			break
		}
		time.Sleep(pause)
	}
	return err
}

func (f sqliteFile) format(ctx context.Context, q querier) (int, error) {
	var owner, tables, format int
	err := q.QueryRowContext(ctx, "SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id").Scan(&owner, &tables)
	switch {
	case err != nil:
		return 0, err
	case tables == 0 && (owner == 0 || owner == applicationID):
		return 0, nil
	case owner != applicationID:
		return 0, f.foreign()
	}
	err = q.QueryRowContext(ctx, "SELECT format FROM ledger").Scan(&format)
	return format, err
}

func (sqliteFile) beginMigration(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d", applicationID)); err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	return tx, nil
}

func (f sqliteFile) missing() error {
	return api.Errorf(api.WrongDatabase, "Database not found", "There is no database at %s.", f.path)
}

func (f sqliteFile) foreign() error {
	return api.Errorf(api.WrongDatabase, "Not a dibs database",
		"%s exists, but dibs did not make it. It was left as it is. Name another file; dibs creates one that is missing.", f.path)
}

func (f sqliteFile) explain(err error) error {
	if _, explained := errors.AsType[*api.Error](err); explained {
		return err
	}
	switch resultCode(err) {
	case sqlite3.SQLITE_NOTADB:
		return f.foreign()
	case sqlite3.SQLITE_FULL:
		return api.Errorf(api.StorageFull, "Disk full", "The disk that holds %s is full. Nothing was changed. Free some space, and try again.", f.path)
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		return api.Errorf(api.Unavailable, "Database in use",
			"Another process has been writing to %s for more than %s. Nothing was changed. Try again, or end that process if it is stuck.", f.path, lockTimeout)
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return api.Errorf(api.Internal, "Database not writable",
			"%s cannot be written: %v. Nothing was changed. Make the file and its folder writable, and check that the disk is not full.", f.path, err)
	case sqlite3.SQLITE_CORRUPT:
		return api.Errorf(api.Internal, "Database damaged", "%s is damaged: %v. Restore it from a backup.", f.path, err)
	case sqlite3.SQLITE_IOERR:
		return api.Errorf(api.Internal, "Disk error", "Reading or writing %s failed: %v. Check that the disk is local, healthy and not full.", f.path, err)
	default:
		return api.Errorf(api.Internal, "Database error", "%s: %v", f.path, err)
	}
}

// resultCode is the primary result code of a SQLite error, else 0.
func resultCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
