// Package store is all the SQL of dibs.
//
// The database is the truth, and any number of processes may share it. A write
// transaction begins by locking the one row of the ledger table, so writes are
// serial and each sees all that came before. Every change is an event with the
// next revision, committed together with its effect.
//
// Failures of the database come back as [api.Error] values that say what to do.
package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Options adjusts how a database is opened.
type Options struct {
	// MustExist refuses to create the database, with [api.WrongDatabase].
	MustExist bool
	// Now replaces the database's clock.
	Now func() time.Time
}

// engine is what differs from one database product to another.
type engine interface {
	// format is the number of the last migration applied, 0 for an empty
	// database, and an error for one that belongs to something else.
	format(ctx context.Context, q querier) (int, error)
	// beginMigration starts a transaction that excludes other migrations.
	beginMigration(ctx context.Context, db *sql.DB) (*sql.Tx, error)
	// explain turns a driver's error into one that says what to do.
	explain(err error) error
}

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Store is an open database. Its own reads each see what is committed by then.
type Store struct {
	Reader
	readers, writer *sql.DB
	now             func() time.Time
	identity        string
}

// Open opens the database at a location, creating or migrating it as needed.
// It changes nothing in a database that is not its own.
func Open(ctx context.Context, location string, options Options) (*Store, error) {
	s, err := openSQLite(ctx, location, options)
	if err != nil {
		return nil, err
	}
	s.Reader.q, s.now = s.readers, options.Now
	if s.now == nil {
		s.now = time.Now
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	head, err := s.Head(ctx)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.identity = head.Identity
	return s, nil
}

// Identity tells this database from every other but its restored backups.
func (s *Store) Identity() string { return s.identity }

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.readers.Close(), s.writer.Close()) }

// Snapshot calls read with a view that no concurrent write changes.
func (s *Store) Snapshot(ctx context.Context, read func(Reader) error) error {
	tx, err := s.readers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return s.explain(err)
	}
	defer tx.Rollback() //nolint:errcheck // it has changed nothing
	return read(Reader{q: tx, engine: s.engine})
}

// Reader reads from a database, a snapshot of it or a transaction.
type Reader struct {
	q      querier
	engine engine
}

func (r Reader) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return r.engine.explain(err)
}

// Head is the state of the ledger row.
type Head struct {
	Identity string
	Revision int64
	// Clock is the time of the last write or, in a transaction, of this one.
	Clock time.Time
}

const headColumns = "identity, revision, clock"

// Head reads the ledger row.
func (r Reader) Head(ctx context.Context) (Head, error) {
	return r.scanHead(r.q.QueryRowContext(ctx, "SELECT "+headColumns+" FROM ledger"))
}

func (r Reader) scanHead(row *sql.Row) (Head, error) {
	var head Head
	err := row.Scan(&head.Identity, &head.Revision, (*micros)(&head.Clock))
	return head, r.explain(err)
}

// scanAll runs a query and calls each for every row, read into the fields that columns lists.
func scanAll[T any](ctx context.Context, r Reader, columns func(*T) []any, each func(T) error, query string, args ...any) error {
	rows, err := r.q.QueryContext(ctx, query, args...)
	if err != nil {
		return r.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := rows.Scan(columns(&item)...); err != nil {
			return r.explain(err)
		}
		if err := each(item); err != nil {
			return err
		}
	}
	return r.explain(rows.Err())
}

// collect runs a query and returns all its rows.
func collect[T any](ctx context.Context, r Reader, columns func(*T) []any, query string, args ...any) ([]T, error) {
	var items []T
	err := scanAll(ctx, r, columns, func(item T) error { items = append(items, item); return nil }, query, args...)
	return items, err
}
