package store

import (
	"context"
	"errors"
	"fmt"
	"os"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// foreign is the error for a file that another program made.
func (f *sqliteFile) foreign() error {
	return api.Errorf(api.WrongDatabase, "Not a dibs database",
		"%s exists, but dibs did not make it. It was left as it is. "+
			"Name another file; dibs creates one that is missing.",
		f.path)
}

// notSQLite is the error for a file that is not a SQLite database at all.
func (f *sqliteFile) notSQLite() error {
	if !isBackup(f.path) {
		return f.foreign()
	}
	return api.Errorf(api.WrongDatabase, "Not a dibs database",
		"%[1]s is a backup, not a database. It was left as it is. "+
			"To make a database from it, run dibs restore --database NEW_FILE %[1]s.",
		f.path)
}

// notWritable is the error for a database that cannot be written. If another user's log is the cause, it says so.
func (f *sqliteFile) notWritable(cause error) error {
	const title = "Database not writable"
	index := besideFile(f.path, logIndexSuffix)
	if mayWrite(f.path) && (!mayWrite(f.log) || !mayWrite(index)) {
		advice := "Have their owner make them writable for you."
		if log, err := os.Stat(f.log); err == nil && log.Size() == 0 {
			advice = fmt.Sprintf(
				"They hold no data, so stop every process that uses the database, and remove %s and %s.", f.log, index)
		}
		return api.Errorf(api.Internal, title,
			"%s cannot be written, because this user may not write to the -wal and -shm files beside it. "+
				"Nothing was changed. %s",
			f.path, advice)
	}
	return api.Errorf(api.Internal, title,
		"%s cannot be written: %v. Nothing was changed. "+
			"Make the file and its folder writable, and check that the disk is not full.",
		f.path, cause)
}

func (f *sqliteFile) damaged(how string) error {
	return api.Errorf(api.Internal, "Database damaged",
		"%s is damaged or cut short: %s. It was left as it is. Restore a backup with dibs restore.", f.path, how)
}

func (f *sqliteFile) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if f.readOnly && isLogIndexUnready(err) {
		return api.Errorf(api.Unavailable, "Database in use",
			"Another process is opening %s, and this user cannot read it meanwhile. Try again.", f.path)
	}
	switch resultCode(err) {
	case sqlite3.SQLITE_NOTADB:
		return f.notSQLite()
	case sqlite3.SQLITE_FULL:
		return api.Errorf(api.StorageFull, "Disk full",
			"The disk that holds %s is full. Nothing was changed. Free some space, and try again.", f.path)
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		return api.Errorf(api.Unavailable, "Database in use",
			"Another process has been writing to %s for more than %s. Nothing was changed. "+
				"Try again, or end that process if it is stuck.",
			f.path, lockTimeout)
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return f.notWritable(err)
	case sqlite3.SQLITE_CORRUPT:
		return f.damaged(err.Error())
	case sqlite3.SQLITE_IOERR:
		return api.Errorf(api.Internal, "Disk error",
			"Reading or writing %s failed: %v. Check that the disk is local, healthy and not full.", f.path, err)
	default:
		return api.Errorf(api.Internal, "Database error", "%s: %v", f.path, err)
	}
}

// isLogIndexUnready reports whether a read failed because the index of the log must first be built by a writer.
func isLogIndexUnready(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && (e.Code() == sqlite3.SQLITE_READONLY_RECOVERY || e.Code() == sqlite3.SQLITE_READONLY_CANTINIT)
}

// resultCode is the primary result code of a SQLite error, which is the low byte of its extended code.
// It is 0 for any other error.
func resultCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
