package store

import (
	"cmp"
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

// A backup is gzipped JSON, a value on each line: its [BackupInfo]; then for each
// table its name and columns, an array for each row, and null. Gzip's checksum
// and length tell a whole one from one that is damaged or cut short.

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
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, strings.Join(migrations[:format], "\n")); err != nil {
		return nil, err
	}
	type row struct{ table, columns string }
	var tables []table
	err := scanAll(ctx, Reader{q: db, engine: &sqliteFile{path: "memory"}},
		func(r *row) []any { return []any{&r.table, &r.columns} },
		func(r row) error { tables = append(tables, table{r.table, strings.Fields(r.columns)}); return nil },
		"SELECT t.name, (SELECT group_concat(name, ' ' ORDER BY cid) FROM pragma_table_info(t.name)) FROM sqlite_schema t WHERE type = 'table' ORDER BY rowid")
	return tables, err
}

// Backup writes all of a database as it was at one instant, while others go on
// using it. It does not change the database, not even to migrate it.
func Backup(ctx context.Context, location string, w io.Writer) (BackupInfo, error) {
	info := BackupInfo{Layout: backupLayout, TakenAt: time.Now().UTC().Truncate(time.Second)}
	s, err := connect(ctx, location, Options{MustExist: true})
	if err != nil {
		return info, err
	}
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	err = s.Snapshot(ctx, func(r Reader) error { return r.dump(ctx, &info, json.NewEncoder(zipped)) })
	if err == nil { // without its end, what was written is no backup
		err = zipped.Close()
	}
	return info, errors.Join(err, s.Close())
}

func (r Reader) dump(ctx context.Context, info *BackupInfo, lines *json.Encoder) (err error) {
	if info.Format, err = r.usableFormat(ctx, true); err != nil {
		return err
	}
	if err := r.q.QueryRowContext(ctx, "SELECT identity, revision FROM ledger").Scan(&info.Identity, &info.Revision); err != nil {
		return r.explain(err)
	}
	tables, err := tablesOf(ctx, info.Format)
	if err != nil {
		return err
	}
	lines.SetEscapeHTML(false)
	if err := lines.Encode(info); err != nil {
		return err
	}
	for _, t := range tables {
		if err := cmp.Or(lines.Encode(t), r.dumpRows(ctx, t, lines), lines.Encode(nil)); err != nil {
			return err
		}
	}
	return nil
}

func (r Reader) dumpRows(ctx context.Context, t table, lines *json.Encoder) error {
	row, fields := make([]cell, len(t.Columns)), make([]any, len(t.Columns))
	for i := range row {
		fields[i] = &row[i]
	}
	return scanAll(ctx, r, func(*struct{}) []any { return fields }, func(struct{}) error { return lines.Encode(row) },
		"SELECT "+t.columnList()+" FROM "+t.Name)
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

func (c *cell) UnmarshalJSON(text []byte) (err error) {
	if text[0] == '"' || text[0] == 'n' {
		return json.Unmarshal(text, &c.value)
	}
	c.value, err = strconv.ParseInt(string(text), 10, 64)
	return err
}
