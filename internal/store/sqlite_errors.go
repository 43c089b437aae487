package store

import (
	"context"
	"errors"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func (f *sqliteFile) foreign() error {
	return api.Errorf(api.WrongDatabase, "Not a dibs database",
		"%s exists, but dibs did not make it. It was left as it is. Name another file; dibs creates one that is missing.", f.path)
}

func (f *sqliteFile) damaged(how string) error {
	return api.Errorf(api.Internal, "Database damaged", "%s is damaged or cut short: %s. It was left as it is. Restore a backup with dibs restore.", f.path, how)
}

func (f *sqliteFile) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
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
		return f.damaged(err.Error())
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
