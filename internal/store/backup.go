package store

import (
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// A backup is gzipped JSON with one value on each line. The first line is its
// [BackupInfo]. Each table follows as a line with its name and columns, a line with
// an array for each row, and the line null. Gzip's checksum and length show whether
// a backup is damaged or cut short.

// backupLayout is the version of that layout, which the schema's format does not affect.
const backupLayout = 1

// BackupInfo says what a backup holds.
type BackupInfo struct {
	Layout   int       `json:"dibs_backup"`
	Format   int       `json:"format"`
	Identity string    `json:"database_id"`
	Revision int64     `json:"revision"`
	TakenAt  time.Time `json:"taken_at"`
}

// table is the line that starts a table in a backup.
type table struct {
	Name    string   `json:"table"`
	Columns []string `json:"columns"`
}

func (t table) columnList() string { return strings.Join(t.Columns, ", ") }

// tablesOf finds the tables of a format by running its migrations on a database
// in memory. A backup therefore misses nothing that a migration adds.
func tablesOf(ctx context.Context, format int) ([]table, error) {
	db := sql.OpenDB(sqliteConnector(":memory:"))
	defer db.Close()
	db.SetMaxOpenConns(1) // Each connection would have a database of its own.
	if _, err := db.ExecContext(ctx, strings.Join(migrations[:format], "\n")); err != nil {
		return nil, err
	}

	rows, err := db.QueryContext(ctx, `
		SELECT t.name, (SELECT group_concat(name, ' ' ORDER BY cid) FROM pragma_table_info(t.name))
		FROM sqlite_schema t WHERE type = 'table' ORDER BY rowid`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var tables []table
	for rows.Next() {
		var name, columns string
		if err := rows.Scan(&name, &columns); err != nil {
			return nil, err
		}
		tables = append(tables, table{Name: name, Columns: strings.Fields(columns)})
	}
	return tables, rows.Err()
}

// Backup writes all of a database as it was at one instant, while others go on
// using it. It does not change the database, not even to migrate it.
func Backup(ctx context.Context, location string, w io.Writer) (BackupInfo, error) {
	s, err := connect(ctx, location, Options{MustExist: true})
	if err != nil {
		return BackupInfo{}, err
	}
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // This fails only for an invalid level.
	var info BackupInfo
	err = s.Snapshot(ctx, func(r Reader) error {
		info, err = r.dump(ctx, zipped)
		return err
	})
	// Close writes the checksum. After a failure it is left out, so that a restore refuses what was written.
	if err == nil {
		err = zipped.Close()
	}
	return info, errors.Join(err, s.Close())
}

// dump writes the lines of a backup.
func (r Reader) dump(ctx context.Context, w io.Writer) (BackupInfo, error) {
	format, err := r.usableFormat(ctx, true)
	if err != nil {
		return BackupInfo{}, err
	}
	info := BackupInfo{Layout: backupLayout, Format: format, TakenAt: time.Now().UTC().Truncate(time.Second)}
	err = r.q.QueryRowContext(ctx, "SELECT identity, revision FROM ledger").Scan(&info.Identity, &info.Revision)
	if err != nil {
		return info, r.explain(err)
	}
	tables, err := tablesOf(ctx, format)
	if err != nil {
		return info, err
	}

	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	if err := lines.Encode(info); err != nil {
		return info, err
	}
	for _, t := range tables {
		if err := r.dumpTable(ctx, t, lines); err != nil {
			return info, err
		}
	}
	return info, nil
}

// dumpTable writes the line that starts a table, its rows, and the line that ends it.
func (r Reader) dumpTable(ctx context.Context, t table, lines *json.Encoder) error {
	if err := lines.Encode(t); err != nil {
		return err
	}
	rows, err := r.q.QueryContext(ctx, "SELECT "+t.columnList()+" FROM "+t.Name)
	if err != nil {
		return r.explain(err)
	}
	defer rows.Close()

	row := make([]cell, len(t.Columns))
	destinations := make([]any, len(row))
	for i := range row {
		destinations[i] = &row[i]
	}
	for rows.Next() {
		if err := rows.Scan(destinations...); err != nil {
			return r.explain(err)
		}
		if err := lines.Encode(row); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return r.explain(err)
	}
	return lines.Encode(nil)
}

// cell is the value of a BIGINT or TEXT column: an int64, a string or nil.
type cell struct {
	value any
}

func (c *cell) Scan(src any) error {
	switch src.(type) {
	case int64, string, nil:
		c.value = src
		return nil
	default:
		return fmt.Errorf("a backup cannot hold a value of the type %T", src)
	}
}

func (c cell) MarshalJSON() ([]byte, error) { return json.Marshal(c.value) }

// UnmarshalJSON parses a number itself, because encoding/json would round it to a float64.
func (c *cell) UnmarshalJSON(text []byte) error {
	if text[0] == '"' || string(text) == "null" {
		return json.Unmarshal(text, &c.value)
	}
	number, err := strconv.ParseInt(string(text), 10, 64)
	c.value = number
	return err
}
