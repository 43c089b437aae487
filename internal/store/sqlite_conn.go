package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"

	"modernc.org/sqlite"
)

// Commits use fdatasync, which syncs the data and the size of a file but not its
// timestamps, as the SQLite of Linux distributions does. On a system without that
// call, the driver uses fsync.
var _, _ = sqlite.Fdatasync(true)

// sqliteConnector opens a file: URL with connections that prepare each statement
// once. The driver alone would parse a statement every time, which costs more than
// running it.
type sqliteConnector string

func (sqliteConnector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c sqliteConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.open()
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (c sqliteConnector) open() (*preparingConn, error) {
	conn, err := c.Driver().Open(string(c))
	if err != nil {
		return nil, err
	}
	return &preparingConn{sqliteConn: conn.(sqliteConn), idle: map[string]sqliteStatement{}}, nil
}

// sqliteConn has the methods of the driver's connection that [preparingConn] passes on.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparingConn is a connection with a cache of prepared statements. It has no Exec
// or Query method, so database/sql prepares, runs and closes a statement for every
// call. Closing a statement returns it to the cache. The cache needs no limit, since
// every query is a text of this program.
type preparingConn struct {
	sqliteConn
	// idle has the statements that are not in use, by query. It is nil once the connection is closed.
	idle map[string]sqliteStatement
}

func (c *preparingConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if cached, found := c.idle[query]; found {
		delete(c.idle, query)
		return cachedStatement{cached, c, query}, nil
	}
	fresh, err := c.sqliteConn.PrepareContext(ctx, query)
	if err != nil || strings.HasPrefix(query, "PRAGMA") { // some pragmas act when prepared, not when run
		return fresh, err
	}
	return cachedStatement{fresh.(sqliteStatement), c, query}, nil
}

func (c *preparingConn) Close() (err error) {
	for _, cached := range c.idle {
		err = errors.Join(err, cached.Close())
	}
	c.idle = nil
	return errors.Join(err, c.sqliteConn.Close())
}

// cachedStatement is a statement in use, which goes back to the cache when it is closed.
type cachedStatement struct {
	sqliteStatement
	owner *preparingConn
	query string
}

func (s cachedStatement) Close() error {
	_, alreadyCached := s.owner.idle[s.query]
	if alreadyCached || s.owner.idle == nil {
		return s.sqliteStatement.Close()
	}
	s.owner.idle[s.query] = s.sqliteStatement
	return nil
}
