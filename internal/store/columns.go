package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// micros is a time in a BIGINT column. The zero time is NULL.
type micros time.Time

func (m *micros) Scan(src any) error {
	var n sql.NullInt64
	err := n.Scan(src)
	if n.Valid {
		*m = micros(time.UnixMicro(n.Int64).UTC())
	}
	return err
}

func (m *micros) Value() (driver.Value, error) {
	t := time.Time(*m)
	return sql.NullInt64{Int64: t.UnixMicro(), Valid: !t.IsZero()}.Value()
}

// microDuration is a length of time in a BIGINT column, in microseconds.
type microDuration time.Duration

func (m *microDuration) Scan(src any) error {
	var n sql.NullInt64
	err := n.Scan(src)
	*m = microDuration(time.Duration(n.Int64) * time.Microsecond)
	return err
}

func (m *microDuration) Value() (driver.Value, error) { return time.Duration(*m).Microseconds(), nil }

// flag is a boolean in a BIGINT column, which a backup can carry from one engine to the other.
type flag bool

func (f *flag) Scan(src any) error {
	var n sql.NullInt64
	err := n.Scan(src)
	*f = n.Int64 != 0
	return err
}

func (f *flag) Value() (driver.Value, error) {
	if *f {
		return int64(1), nil
	}
	return int64(0), nil
}

// optionalText is text in a column where the empty string is NULL.
type optionalText string

func (t *optionalText) Scan(src any) error {
	var s sql.NullString
	err := s.Scan(src)
	*t = optionalText(s.String)
	return err
}

func (t *optionalText) Value() (driver.Value, error) {
	return sql.NullString{String: string(*t), Valid: *t != ""}.Value()
}

// holdList is holds as JSON in a TEXT column. None is NULL.
type holdList []api.Hold

func (h *holdList) Scan(src any) error {
	var text optionalText
	if err := text.Scan(src); err != nil || text == "" {
		return err
	}
	return json.Unmarshal([]byte(text), h)
}

func (h *holdList) Value() (driver.Value, error) {
	if len(*h) == 0 {
		return sql.NullString{}.Value()
	}
	text, err := json.Marshal(*h)
	return string(text), err
}

// differencesText is differences as JSON in a TEXT column. None is NULL.
type differencesText Differences

func (d *differencesText) Scan(src any) error {
	var text optionalText
	if err := text.Scan(src); err != nil || text == "" {
		return err
	}
	return json.Unmarshal([]byte(text), d)
}

func (d *differencesText) Value() (driver.Value, error) {
	if len(d.Listed) == 0 {
		return sql.NullString{}.Value()
	}
	text, err := json.Marshal(*d)
	return string(text), err
}

// Storable reports whether both engines can hold a text. PostgreSQL would answer
// a search for any other by ending the transaction.
func Storable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// placeholders is "($1, $2, ...)" for count parameters.
func placeholders(count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = "$" + strconv.Itoa(i+1)
	}
	return "(" + strings.Join(names, ", ") + ")"
}
