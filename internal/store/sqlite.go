package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

const (
	// applicationID, "dibs" in ASCII, marks the header of a file as ours.
	applicationID = 0x64696273
	// sqliteReaders bounds the connections that read beside the one that writes.
	sqliteReaders = 4
	// smallestDatabase is one page. SQLite would overwrite some smaller files.
	smallestDatabase = 512
	// longestLog is the size in bytes past which the write-ahead log is emptied.
	longestLog = 16 << 20
)

// sqliteFile is a database in a file on a local disk.
type sqliteFile struct {
	// path is the file's, and log that of its write-ahead log.
	path, log string
	// opened is the file that was at the path at first.
	opened fs.FileInfo
	// stuckLog is the size of the log when a reader last kept it from being emptied.
	stuckLog atomic.Int64
}

func openSQLite(ctx context.Context, location string, mustExist bool) (*Store, error) {
	file, err := findFile(location, mustExist)
	if err != nil {
		return nil, err
	}
	s := &Store{Reader: Reader{engine: file}, readers: file.pool(sqliteReaders, lockTimeout, "rwc"), writer: file.pool(1, 0, "rwc")}
	if err := file.adopt(ctx, s.writer, mustExist); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

// connectionString is PostgreSQL's other spelling of a URL.
var connectionString = regexp.MustCompile(`^(host|dbname|user)=|(^|\s)password=`)

func findFile(location string, mustExist bool) (*sqliteFile, error) {
	const title, spelling = "Unusable database path", "A database is the path of a SQLite file, such as dibs.db, or a postgres:// URL"
	if connectionString.MatchString(location) {
		return nil, api.Errorf(api.WrongDatabase, title, "%s. Write the settings as postgres://USER:PASSWORD@HOST:PORT/DATABASE.", spelling)
	}
	if scheme, _, isURL := strings.Cut(location, "://"); isURL || location == ":memory:" {
		return nil, api.Errorf(api.WrongDatabase, title, "%s, and %q starts neither.", spelling, scheme)
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return nil, err
	}
	file := &sqliteFile{path: path, log: logOf(path)}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && mustExist:
		return nil, missing(file)
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return nil, api.Errorf(api.WrongDatabase, title, "The folder %s does not exist. Create it, or correct the path.", filepath.Dir(path))
		}
	case err != nil:
		return nil, api.Errorf(api.WrongDatabase, title, "%v. Correct the path or its permissions.", err)
	case !info.Mode().IsRegular():
		return nil, api.Errorf(api.WrongDatabase, title, "%s is not a file. Name one, such as %s.", path, filepath.Join(path, "dibs.db"))
	case info.Size() > 0 && info.Size() < smallestDatabase:
		return nil, file.foreign()
	}
	return file, nil
}

func (f *sqliteFile) String() string { return f.path }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// logOf is the path of the write-ahead log, which lies beside a file and not beside a link to it.
func logOf(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path + "-wal"
}

// pool makes connections that wait so long for a lock. Those that do not wait are for writing: see [whenFree].
func (f *sqliteFile) pool(size int, patience time.Duration, mode string) *sql.DB {
	settings := url.Values{"mode": {mode}, "_txlock": {"immediate"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", patience.Milliseconds()), "synchronous(FULL)", "fullfsync(ON)", fmt.Sprintf("journal_size_limit(%d)", longestLog),
		"cache_size(-16384)", "wal_autocheckpoint(3000)", // 16 MiB, and 12 MiB: the indexes stay in memory, and are merged less often
	}}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.path), "/"), RawQuery: settings.Encode()}
	db := sql.OpenDB(sqliteConnector(name.String()))
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

// whenFree repeats an attempt for as long as another process has the lock.
// SQLite's own wait backs off to 100 ms, so the longest waiter is the least
// likely to win, and some statements do not honour it.
func whenFree(ctx context.Context, attempt func() error) error {
	for deadline := time.Now().Add(lockTimeout); ctx.Err() == nil; time.Sleep(rand.N(2 * time.Millisecond)) {
		if err := attempt(); resultCode(err) != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
	return ctx.Err()
}

// adopt turns on write-ahead logging, once sure that the file is ours or empty.
func (f *sqliteFile) adopt(ctx context.Context, writer *sql.DB, mustExist bool) error {
	format, err := f.inspect(ctx)
	if err != nil {
		return err
	}
	if format == 0 && mustExist {
		return missing(f)
	}
	if err := checkFormat(format); err != nil {
		return err
	}
	err = whenFree(ctx, func() error {
		_, err := writer.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		return err
	})
	if err == nil {
		f.opened, err = os.Stat(f.path)
	}
	return err
}

// inspect reads the format without changing the file. Only a read-only connection
// leaves a log unmerged, and only a writable one removes a log of its own making.
func (f *sqliteFile) inspect(ctx context.Context) (int, error) {
	file, fileErr := os.Stat(f.path)
	_, logErr := os.Stat(f.log)
	mode := "rwc"
	if fileErr == nil && logErr == nil {
		mode = "ro"
	}
	db := f.pool(1, lockTimeout, mode)
	defer db.Close()
	format, err := f.format(ctx, db)
	if err != nil || format == 0 || fileErr != nil || logErr == nil {
		return format, err
	}
	// SQLite notices pages that are missing, but fills a partial one with zeros.
	var pageSize int64
	if err = db.QueryRowContext(ctx, "PRAGMA page_size").Scan(&pageSize); err == nil && file.Size()%pageSize != 0 {
		err = f.damaged("it ends in the middle of a page")
	}
	return format, err
}

func (f *sqliteFile) format(ctx context.Context, q querier) (int, error) {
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

func (*sqliteFile) clock() string { return "NULL" }

// checkPlace is needed because SQLite would go on writing to a file that has no name.
func (f *sqliteFile) checkPlace() error {
	if now, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, f.opened) {
		return api.Errorf(api.WrongDatabase, "Database replaced", "%s was moved, removed or replaced while it was open. Nothing was changed. Start dibs again.", f.path)
	}
	return nil
}

func (*sqliteFile) begin(ctx context.Context, db *sql.DB) (conn *sql.Conn, tx *sql.Tx, err error) {
	err = whenFree(ctx, func() (err error) {
		// With the lock taken nothing waits, and watching a context would cost each statement a goroutine.
		conn, tx, err = beginOnConn(context.WithoutCancel(ctx), db)
		return err
	})
	return conn, tx, err
}

func (*sqliteFile) claimSchema(ctx context.Context, q querier) error {
	_, err := q.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d", applicationID))
	return err
}

func (*sqliteFile) send(ctx context.Context, tx *Tx, statements []statement) error {
	ctx = context.WithoutCancel(ctx)
	for _, s := range statements {
		if _, err := tx.q.ExecContext(ctx, s.query, s.args...); err != nil {
			return err
		}
	}
	return nil
}

// tidy empties a long log. SQLite starts its log afresh only at a moment when
// nobody reads it, and a busy database may have no such moment. If a long read,
// such as a backup, is in the way, the next try comes when the log has grown again.
func (f *sqliteFile) tidy(ctx context.Context, conn *sql.Conn) {
	log, err := os.Stat(f.log)
	if err != nil || log.Size() <= longestLog {
		f.stuckLog.Store(0)
		return
	}
	if log.Size() <= f.stuckLog.Load()+longestLog {
		return
	}
	f.stuckLog.Store(log.Size())
	_, _ = conn.ExecContext(ctx, "PRAGMA busy_timeout = 250; PRAGMA wal_checkpoint(TRUNCATE)") // the commit stands whatever happens here
	_, _ = conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA busy_timeout = 0")
}
