package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Reader reads from a database, a snapshot of it or a transaction.
type Reader struct {
	q      querier
	engine engine
	// within is the write transaction, if any, whose changes reads must see.
	within *Tx
	// touchedBy tells the changes that can alter the next read. Nil means all.
	touchedBy func(*Event) bool
}

// touchedOnlyBy spares a read the sending of changes that cannot alter its result.
func (r Reader) touchedOnlyBy(touches func(*Event) bool) Reader {
	r.touchedBy = touches
	return r
}

// explain makes an error fit for users. In a transaction, it also dooms it.
func (r Reader) explain(err error) error {
	if _, explained := errors.AsType[*api.Error](err); err != nil && !explained && !errors.Is(err, context.Canceled) {
		err = r.engine.explain(err)
	}
	if r.within != nil && r.within.failure == nil {
		r.within.failure = err
	}
	return err
}

// Head is the state of the ledger row.
type Head struct {
	Identity string
	Revision int64
	// Stamp is new with each commit. It tells apart two histories that reach the
	// same revision, as when a database is restored and then written to.
	Stamp int64
	// Clock is the time of the last write or, in a transaction, of this one.
	Clock time.Time
}

// headQuery makes a query that yields these columns of the ledger row.
type headQuery func(columns string) string

func selectHead(columns string) string { return "SELECT " + columns + " FROM ledger" }

// lockHead reads after any wait for the lock.
func lockHead(columns string) string {
	return "UPDATE ledger SET revision = revision RETURNING " + columns
}

// Head reads the ledger row.
func (r Reader) Head(ctx context.Context) (Head, error) {
	head, _, err := r.readHead(ctx, selectHead)
	return head, err
}

// readHead also reads the database's own clock, and fails if the database has
// been moved or upgraded since it was opened.
func (r Reader) readHead(ctx context.Context, query headQuery) (head Head, now time.Time, err error) {
	if err := r.engine.checkPlace(); err != nil {
		return head, now, err
	}
	var format int
	err = r.q.QueryRowContext(ctx, query("format, identity, revision, stamp, clock, "+r.engine.clock())).
		Scan(&format, &head.Identity, &head.Revision, &head.Stamp, (*micros)(&head.Clock), (*micros)(&now))
	if err != nil {
		return head, now, r.explain(err)
	}
	return head, now, checkFormat(format)
}

// scanAll runs a query and calls each for every row, read into the fields that columns lists.
func scanAll[T any](ctx context.Context, r Reader, columns func(*T) []any, each func(T) error, query string, args ...any) error {
	if r.within != nil {
		if err := r.within.sendBeforeRead(ctx, r.touchedBy); err != nil {
			return err
		}
	}
	rows, err := r.q.QueryContext(ctx, query, args...)
	if err != nil {
		return r.explain(err)
	}
	defer rows.Close()
	var item, blank T
	fields := columns(&item)
	for rows.Next() {
		item = blank
		if err := rows.Scan(fields...); err != nil {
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
