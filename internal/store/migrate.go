package store

import (
	"context"
	"embed"
	"io/fs"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// A migration's number is its place in name order. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the schema up to date in one transaction. Processes that meet
// on a new database therefore create it once, and a failure leaves nothing
// behind; migration libraries promise neither on SQLite.
func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	if format, err := s.usableFormat(ctx, s.readers, len(files)); err != nil || format == len(files) {
		return err
	}
	sqlTx, err := s.engine.beginMigration(ctx, s.writer)
	if err != nil {
		return s.explain(err)
	}
	tx := &Tx{Reader: Reader{q: sqlTx, engine: s.engine}, tx: sqlTx}
	defer tx.Rollback()
	format, err := s.usableFormat(ctx, sqlTx, len(files))
	if err != nil {
		return err
	}
	for _, file := range files[format:] {
		script, err := migrations.ReadFile(file)
		if err != nil {
			return err
		}
		if err := tx.exec(ctx, string(script)); err != nil {
			return err
		}
	}
	const setFormat = `INSERT INTO ledger (only_row, format, identity, revision, clock) VALUES (1, $1, $2, 0, 0)
		ON CONFLICT (only_row) DO UPDATE SET format = $1`
	if err := tx.exec(ctx, setFormat, len(files), uuid.NewString()); err != nil {
		return err
	}
	return s.explain(sqlTx.Commit())
}

func (s *Store) usableFormat(ctx context.Context, q querier, newest int) (int, error) {
	format, err := s.engine.format(ctx, q)
	if err != nil {
		return 0, s.explain(err)
	}
	if format > newest {
		return 0, api.Errorf(api.WrongDatabase, "Database is newer than this program",
			"The database has format %d, and this version of dibs reads up to format %d. Upgrade dibs. Nothing was changed.", format, newest)
	}
	return format, nil
}
