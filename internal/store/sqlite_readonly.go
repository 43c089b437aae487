package store

import (
	"context"
	"database/sql/driver"
	"io/fs"
	"net/url"
	"os"
	"sync"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// readOnlyConnector opens a database that this user may read but not write, and creates no file beside it.
//
// Even to read, SQLite creates the write-ahead log and its index if they are missing. They would belong to this user,
// who could not merge and remove them afterwards, and they would keep the database's owner from writing. So:
//
//   - While the log exists, a connection uses the log and its index as they are, with SQLite's usual locks.
//   - While there is no log, the file has every commit and nobody has it open. A connection then reads it as an
//     immutable file, which takes no locks. See [immutableConn] for what happens when a writer comes.
type readOnlyConnector struct {
	file *sqliteFile

	// mu lets one connection open at a time, since they all use one descriptor for [preventLogRemoval].
	mu sync.Mutex
	// descriptor stays open as long as the pool. To close it would release the locks of SQLite's connections.
	descriptor *os.File
}

// Close is called by the pool, once it has closed its connections.
func (c *readOnlyConnector) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.descriptor == nil {
		return nil
	}
	return c.descriptor.Close()
}

func (*readOnlyConnector) Driver() driver.Driver { return sqliteConnector("").Driver() }

func (c *readOnlyConnector) Connect(ctx context.Context) (driver.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.descriptor == nil {
		descriptor, err := os.Open(c.file.path)
		if err != nil {
			return nil, api.Errorf(api.WrongDatabase, unusablePath, "%v. Correct the path or its permissions.", err)
		}
		c.descriptor = descriptor
	}
	// If the log were removed between the look for it and the connection's first read, SQLite would create another.
	release := preventLogRemoval(ctx, c.descriptor)
	defer release()

	// While a writer opens or closes the database, there is a moment when the log exists but its index is
	// missing or not yet filled.
	const attempts, pause = 20, 10 * time.Millisecond
	for attempt := 1; ; attempt++ {
		conn, err := c.connectOnce(ctx)
		temporary := resultCode(err) == sqlite3.SQLITE_CANTOPEN || isLogIndexUnready(err)
		if !temporary || attempt == attempts {
			return conn, err
		}
		time.Sleep(pause)
	}
}

func (c *readOnlyConnector) connectOnce(ctx context.Context) (driver.Conn, error) {
	info, err := os.Stat(c.file.path)
	if err != nil {
		return nil, err
	}
	if !exists(c.file.log) {
		conn, err := c.file.connector(lockTimeout, url.Values{"mode": {"ro"}, "immutable": {"1"}}).open()
		if err != nil {
			return nil, err
		}
		return &immutableConn{preparingConn: conn, file: c.file, opened: info}, nil
	}

	// The pragmas of a new connection read the database. From then on its lock keeps the log from being removed.
	conn, err := c.file.connector(lockTimeout, url.Values{"mode": {"ro"}, "readonly_shm": {"1"}}).Connect(ctx)
	if resultCode(err) == sqlite3.SQLITE_CANTOPEN {
		c.removeOwnEmptyLog()
	}
	return conn, err
}

// removeOwnEmptyLog removes the log that SQLite creates if the last writer removes its own just as a connection opens.
// That can happen only on a system where [preventLogRemoval] does nothing.
func (c *readOnlyConnector) removeOwnEmptyLog() {
	log, err := os.Stat(c.file.log)
	if err == nil && log.Size() == 0 && isOwnFile(log) {
		_ = os.Remove(c.file.log) // If it stays, the owner's next write fails with an error that names it.
	}
}

// immutableConn is a connection that takes no locks, and so must notice writers by itself. The pool drops it once a
// writer has come. A query fails if the file has changed by its end, since its rows may be a mix of old and new pages.
type immutableConn struct {
	*preparingConn
	file *sqliteFile
	// opened is the state of the file before the connection read any of it.
	opened fs.FileInfo
}

func (c *immutableConn) fileChanged() bool {
	now, err := os.Stat(c.file.path)
	return err != nil || now.Size() != c.opened.Size() || !now.ModTime().Equal(c.opened.ModTime())
}

// ResetSession implements [driver.SessionResetter]. The pool calls it before it uses a connection again.
func (c *immutableConn) ResetSession(ctx context.Context) error {
	if exists(c.file.log) || c.fileChanged() {
		return driver.ErrBadConn
	}
	return c.preparingConn.ResetSession(ctx)
}

// checked returns the outcome of a read, unless the file has changed.
func (c *immutableConn) checked(outcome error) error {
	if c.fileChanged() {
		return api.Errorf(api.Unavailable, "Database changed",
			"%s changed while it was being read, and this user may not lock it. Try again.", c.file)
	}
	return outcome
}

func (c *immutableConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	prepared, err := c.preparingConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, c.checked(err)
	}
	return checkedStatement{prepared.(sqliteStatement), c}, nil
}

type checkedStatement struct {
	sqliteStatement
	conn *immutableConn
}

func (s checkedStatement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := s.sqliteStatement.QueryContext(ctx, args)
	if err != nil {
		return nil, s.conn.checked(err)
	}
	return checkedRows{rows, s.conn}, nil
}

// checkedRows checks the file after the last row, and also on Close, since a query for one row stops at the first.
type checkedRows struct {
	driver.Rows
	conn *immutableConn
}

func (r checkedRows) Next(values []driver.Value) error {
	if err := r.Rows.Next(values); err != nil {
		return r.conn.checked(err)
	}
	return nil
}

func (r checkedRows) Close() error { return r.conn.checked(r.Rows.Close()) }
