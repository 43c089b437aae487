package store

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

var (
	recordValues = placeholders(len(new(Record).columns()))
	insertObject = "INSERT INTO objects (" + recordColumns + ") VALUES " + recordValues
	updateObject = "UPDATE objects SET (" + recordColumns + ") = " + recordValues + " WHERE id = $1"
	insertEvent  = "INSERT INTO events (" + eventColumns + ") VALUES " + placeholders(len(new(Event).columns()))
)

// Tx is a write transaction. It holds the ledger's lock until it ends, and its
// reads see its own changes. After any error of the database it cannot commit.
type Tx struct {
	Reader
	conn *sql.Conn
	tx   *sql.Tx
	// found is the ledger row as the transaction found it, and head as it will leave it.
	found, head Head
	// unsent are changes that wait to travel together, until a read or the commit needs them.
	unsent  []*Event
	asked   bool
	failure error
}

// Begin waits for the ledger's lock, and reads the clock once it has it.
func (s *Store) Begin(ctx context.Context) (*Tx, error) {
	tx, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	found, now, err := tx.readHead(ctx, lockHead)
	if err != nil {
		tx.Rollback()
		return nil, err
	}
	tx.found, tx.head = found, s.advance(found, now)
	return tx, nil
}

func (s *Store) begin(ctx context.Context) (*Tx, error) {
	conn, sqlTx, err := s.engine.begin(ctx, s.writer)
	if err != nil {
		return nil, s.explain(err)
	}
	tx := &Tx{conn: conn, tx: sqlTx}
	tx.Reader = Reader{q: sqlTx, engine: s.engine, within: tx}
	return tx, nil
}

// beginOnConn starts a transaction in which each statement sees all commits so
// far. Under a stricter isolation, its view would date from before the lock.
func beginOnConn(ctx context.Context, db *sql.DB) (*sql.Conn, *sql.Tx, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		_ = conn.Close() // a broken connection is closed already
		return nil, nil, err
	}
	return conn, tx, nil
}

// Current is the ledger row as the transaction will leave it.
func (tx *Tx) Current() Head { return tx.head }

// Err is the error of the database, if any, that has doomed the transaction.
func (tx *Tx) Err() error { return tx.failure }

// Append makes a change, and returns its event with the revision and time filled
// in. If the database refuses the change, a later read or the commit fails.
func (tx *Tx) Append(e Event) Event {
	tx.head.Revision, tx.head.Stamp = tx.head.Revision+1, rand.Int64()
	e.Revision, e.Follows, e.At = tx.head.Revision, tx.found.Stamp, tx.head.Clock
	switch e.Action {
	case Created:
		e.Position = e.Revision
	case Expired:
		e.Ended = e.Revision
	default:
	}
	tx.unsent = append(tx.unsent, &e)
	return e
}

// SetAskBy changes a record's AskBy. This is the one change that is no event:
// a client that is still waiting is not history.
func (tx *Tx) SetAskBy(ctx context.Context, id string, askBy time.Time) error {
	tx.asked = true
	return tx.send(ctx, statement{"UPDATE objects SET ask_by = $1 WHERE id = $2", []any{(*micros)(&askBy), id}})
}

func (tx *Tx) sendBeforeRead(ctx context.Context, touchedBy func(*Event) bool) error {
	if touchedBy != nil && !slices.ContainsFunc(tx.unsent, touchedBy) {
		return tx.failure
	}
	return tx.send(ctx)
}

// send runs the unsent changes, and then any further statements.
func (tx *Tx) send(ctx context.Context, further ...statement) error {
	statements := make([]statement, 0, 2*len(tx.unsent)+len(further))
	for _, e := range tx.unsent {
		statements = append(statements, changeObject(e), statement{insertEvent, e.columns()})
	}
	tx.unsent = nil
	if statements = append(statements, further...); tx.failure != nil || len(statements) == 0 {
		return tx.failure
	}
	return tx.explain(tx.engine.send(ctx, tx, statements))
}

func changeObject(e *Event) statement {
	switch e.Action {
	case Created:
		return statement{insertObject, e.Record.columns()}
	case Deleted:
		return statement{"DELETE FROM objects WHERE id = $1", []any{e.ID}}
	default:
		return statement{updateObject, e.Record.columns()}
	}
}

// Commit makes the changes durable. With none, it writes nothing. If it fails
// with [api.Unavailable], they may have been committed all the same.
func (tx *Tx) Commit(ctx context.Context) error {
	defer tx.Rollback()
	if tx.head.Revision == tx.found.Revision && !tx.asked {
		return tx.failure
	}
	setHead := statement{"UPDATE ledger SET revision = $1, stamp = $2, clock = $3", []any{tx.head.Revision, tx.head.Stamp, tx.head.Clock.UnixMicro()}}
	return tx.commit(ctx, append(pruning(tx.found, tx.head), setHead)...)
}

func (tx *Tx) commit(ctx context.Context, last ...statement) error {
	if err := tx.send(ctx, last...); err != nil {
		return err
	}
	if err := tx.tx.Commit(); err != nil {
		return tx.explain(err)
	}
	tx.engine.tidy(ctx, tx.conn)
	return nil
}

// Rollback drops whatever was not committed.
func (tx *Tx) Rollback() {
	_ = errors.Join(tx.tx.Rollback(), tx.conn.Close()) // a connection that fails here is closed, which has the same effect
}
