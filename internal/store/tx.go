package store

import (
	"context"
	"database/sql"
	"time"
)

// Tx is a write transaction. It holds the ledger's lock until it ends, and its
// reads see its own changes. After any error it can only be rolled back.
type Tx struct {
	Reader
	tx    *sql.Tx
	head  Head
	dirty bool
}

// Begin waits for the ledger's lock, and reads the clock once it has it.
func (s *Store) Begin(ctx context.Context) (*Tx, error) {
	sqlTx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return nil, s.explain(err)
	}
	tx := &Tx{Reader: Reader{q: sqlTx, engine: s.engine}, tx: sqlTx}
	tx.head, err = tx.scanHead(sqlTx.QueryRowContext(ctx, "UPDATE ledger SET revision = revision RETURNING "+headColumns))
	if err != nil {
		tx.Rollback()
		return nil, err
	}
	if now := s.now().UTC().Truncate(time.Microsecond); now.After(tx.head.Clock) {
		tx.head.Clock = now
	}
	return tx, nil
}

// Current is the ledger row as the transaction will leave it.
func (tx *Tx) Current() Head { return tx.head }

// Append makes a change, and returns its event with the revision and time filled in.
func (tx *Tx) Append(ctx context.Context, e Event) (Event, error) {
	tx.head.Revision++
	tx.dirty = true
	e.Revision, e.At = tx.head.Revision, tx.head.Clock
	if e.Action == Created {
		e.Position = e.Revision
	}
	if err := tx.changeObject(ctx, e); err != nil {
		return e, err
	}
	columns := e.columns()
	return e, tx.exec(ctx, "INSERT INTO events ("+eventColumns+") VALUES "+placeholders(1, len(columns)), columns...)
}

func (tx *Tx) changeObject(ctx context.Context, e Event) error {
	columns := e.Record.columns()
	switch e.Action {
	case Created:
		return tx.exec(ctx, "INSERT INTO objects ("+recordColumns+") VALUES "+placeholders(1, len(columns)), columns...)
	case Deleted:
		return tx.exec(ctx, "DELETE FROM objects WHERE id = $1", e.ID)
	default:
		return tx.exec(ctx, "UPDATE objects SET ("+recordColumns+") = "+placeholders(1, len(columns))+" WHERE id = $1", columns...)
	}
}

func (tx *Tx) exec(ctx context.Context, query string, args ...any) error {
	_, err := tx.tx.ExecContext(ctx, query, args...)
	return tx.explain(err)
}

// Commit makes the changes durable. With none, it writes nothing.
func (tx *Tx) Commit(ctx context.Context) error {
	defer tx.Rollback()
	if !tx.dirty {
		return nil
	}
	if err := tx.exec(ctx, "UPDATE ledger SET revision = $1, clock = $2", tx.head.Revision, (*micros)(&tx.head.Clock)); err != nil {
		return err
	}
	return tx.explain(tx.tx.Commit())
}

// Rollback drops whatever was not committed.
func (tx *Tx) Rollback() {
	_ = tx.tx.Rollback() // a connection that fails here is closed, which has the same effect
}
