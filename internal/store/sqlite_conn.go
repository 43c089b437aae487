package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"

	"modernc.org/sqlite"
)

// Commits sync their data and the file's size but not its timestamps, as in the
// SQLite of Linux distributions. Where that call is lacking, the driver keeps to fsync.
var _, _ = sqlite.Fdatasync(true)

// sqliteConnector opens a file: URL with connections that prepare each statement
// once. The driver alone would parse it anew every time, which costs more than
// running it.
type sqliteConnector string

func (sqliteConnector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c sqliteConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(string(c))
	if err != nil {
		return nil, err
	}
	return &preparingConn{sqliteConn: conn.(sqliteConn), idle: map[string]sqliteStatement{}}, nil
}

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

// preparingConn has no Exec or Query, so database/sql prepares, runs and closes
// a statement for each. Closing keeps it for the next time. The texts are the
// program's own, so there are few.
type preparingConn struct {
	sqliteConn
	idle map[string]sqliteStatement
}

func (c *preparingConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if kept, found := c.idle[query]; found {
		delete(c.idle, query)
		return lentStatement{kept, c, query}, nil
	}
	fresh, err := c.sqliteConn.PrepareContext(ctx, query)
	if err != nil || strings.HasPrefix(query, "PRAGMA") { // some pragmas act when prepared, not when run
		return fresh, err
	}
	return lentStatement{fresh.(sqliteStatement), c, query}, nil
}

func (c *preparingConn) Close() (err error) {
	for _, kept := range c.idle {
		err = errors.Join(err, kept.Close())
	}
	c.idle = nil
	return errors.Join(err, c.sqliteConn.Close())
}

type lentStatement struct {
	sqliteStatement
	owner *preparingConn
	query string
}

func (s lentStatement) Close() error {
	if _, spare := s.owner.idle[s.query]; spare || s.owner.idle == nil {
		return s.sqliteStatement.Close()
	}
	s.owner.idle[s.query] = s.sqliteStatement
	return nil
}
