package store

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// rowsAtOnce is how many rows of a backup travel to the database together.
const rowsAtOnce = 256

// Restore fills an empty database from a backup of either engine, identity
// included, and migrates it. It restores all or nothing, and refuses a database
// that has anything in it. The backup is checked before the database is touched.
func Restore(ctx context.Context, location string, backup io.ReadSeeker) (BackupInfo, error) {
	info, err := readBackup(ctx, backup, func(statement) error { return ctx.Err() })
	if err != nil {
		return info, err
	}
	if err := checkNoStrayLog(location); err != nil {
		return info, err
	}
	s, err := connect(ctx, location, Options{})
	if err != nil {
		return info, err
	}
	err = s.restore(ctx, info.Format, backup)
	return info, errors.Join(err, s.Close())
}

// checkNoStrayLog refuses the path of a SQLite file that was taken away while in
// use. A new file there would share the old one's log with whatever has that open.
func checkNoStrayLog(location string) error {
	if exists(location) || !exists(logOf(location)) {
		return nil
	}
	return api.Errorf(api.Conflict, "Old database still there", "%[1]s-wal belongs to a database that was at this path, and may still be in use. Nothing was restored. "+
		"Stop whatever uses it and move %[1]s-wal and %[1]s-shm away with it, or restore to another path.", location)
}

func (s *Store) restore(ctx context.Context, format int, backup io.ReadSeeker) error {
	tx, found, err := s.beginMigration(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if found != 0 {
		return api.Errorf(api.Conflict, "Database not empty",
			"%s is a dibs database already, and a restore overwrites nothing. Name a new file, or an empty PostgreSQL database or schema.", s)
	}
	if err := tx.runScripts(ctx, migrations[:format]...); err != nil {
		return err
	}
	var waiting []statement
	send := func() error {
		defer func() { waiting = waiting[:0] }()
		return errors.Join(ctx.Err(), tx.send(ctx, waiting...))
	}
	_, err = readBackup(ctx, backup, func(next statement) error {
		if waiting = append(waiting, next); len(waiting) < rowsAtOnce {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	if err := send(); err != nil {
		return err
	}
	return tx.finishMigration(ctx, format)
}

// readBackup calls run with the statements that give new tables a backup's
// contents. Whether the backup was whole is known only when it returns.
func readBackup(ctx context.Context, backup io.ReadSeeker, run func(statement) error) (BackupInfo, error) {
	info, lines, err := readInfo(backup)
	if err != nil {
		return info, err
	}
	tables, err := tablesOf(ctx, info.Format)
	if err != nil {
		return info, err
	}
	for _, t := range tables {
		if err := readTable(lines, t, run); err != nil {
			return info, err
		}
	}
	if _, err := lines.Token(); err == nil {
		return info, damagedBackup(errors.New("it goes on after its last table"))
	} else if !errors.Is(err, io.EOF) {
		return info, damagedBackup(err)
	}
	return info, nil
}

func readInfo(backup io.ReadSeeker) (info BackupInfo, lines *json.Decoder, err error) {
	if _, err := backup.Seek(0, io.SeekStart); err != nil {
		return info, nil, api.Errorf(api.Invalid, "Unusable backup", "A backup is read twice, and this one cannot be: %v. Save it to a file first.", err)
	}
	unzipped, err := gzip.NewReader(backup)
	if err == nil {
		lines = json.NewDecoder(unzipped)
		err = lines.Decode(&info)
	}
	switch {
	case lines != nil && errors.Is(err, io.ErrUnexpectedEOF):
		return info, nil, damagedBackup(err)
	case err != nil || info.Layout < 1 || info.Format < 1:
		return info, nil, api.Errorf(api.Invalid, "Not a dibs backup", "The file does not begin as those of dibs backup do. Nothing was restored. "+
			"Give the file as it was written, still compressed. To copy a database, back it up first.")
	case info.Layout > backupLayout || info.Format > len(migrations):
		return info, nil, api.Errorf(api.Invalid, "Backup is newer than this program", "A later version of dibs wrote this backup. Nothing was restored. Upgrade dibs.")
	}
	return info, lines, nil
}

// readTable takes only values from the backup. The names in its statements are the program's own.
func readTable(lines *json.Decoder, want table, run func(statement) error) error {
	var got table
	if err := lines.Decode(&got); err != nil {
		return damagedBackup(err)
	}
	if got.Name != want.Name || !slices.Equal(got.Columns, want.Columns) {
		return damagedBackup(fmt.Errorf("it lacks the table %s (%s)", want.Name, want.columnList()))
	}
	insert := "INSERT INTO " + want.Name + " (" + want.columnList() + ") VALUES " + placeholders(len(want.Columns))
	next := statement{query: "DELETE FROM " + want.Name} // of the rows that migrations put there
	for {
		if err := run(next); err != nil {
			return err
		}
		var row []cell
		if err := lines.Decode(&row); err != nil {
			return damagedBackup(err)
		} else if row == nil {
			return nil
		} else if len(row) != len(want.Columns) {
			return damagedBackup(fmt.Errorf("a row of %s has %d values for %d columns", want.Name, len(row), len(want.Columns)))
		}
		next = statement{insert, make([]any, len(row))}
		for i := range row {
			next.args[i] = row[i].value
		}
	}
}

func damagedBackup(cause error) error {
	return api.Errorf(api.Invalid, "Backup damaged", "The backup is damaged or cut short: %v. Nothing was restored. Copy it again, or use another.", cause)
}
