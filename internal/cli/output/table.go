package output

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// columnGap is the number of spaces between two columns.
const columnGap = 2

// emptyCell stands for a cell that has no text.
const emptyCell = "-"

// Table is rows of text in aligned columns, under an optional header.
type Table struct {
	header []string
	rows   [][]string
	// widths only grow, so that a table written a few rows at a time stays aligned.
	widths []int
}

// NewTable returns an empty table. With no arguments, the table has no header.
func NewTable(header ...string) *Table {
	t := &Table{header: header}
	t.widen(header)
	return t
}

// Add appends a row of any text. An empty cell becomes a dash, so that tools such as awk find a word in each column.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cmp.Or(Printable(cell), emptyCell)
	}
	t.widen(row)
	t.rows = append(t.rows, row)
}

// AddField appends a row such as "Name: train", unless the value is empty.
func (t *Table) AddField(name, value string) {
	if value != "" {
		t.Add(name+":", value)
	}
}

// DropColumnIfAll removes the column with a heading if each of its cells has the given text, as it was added.
func (t *Table) DropColumnIfAll(heading, cell string) {
	column := slices.Index(t.header, heading)
	if !slices.ContainsFunc(t.rows, func(row []string) bool { return row[column] != cmp.Or(cell, emptyCell) }) {
		t.DropColumn(heading)
	}
}

// DropColumn removes the column with a heading.
func (t *Table) DropColumn(heading string) {
	column := slices.Index(t.header, heading)
	t.header = slices.Delete(t.header, column, column+1)
	t.widths = slices.Delete(t.widths, column, column+1)
	for i, row := range t.rows {
		t.rows[i] = slices.Delete(row, column, column+1)
	}
}

// Rows returns the rows as they would be printed, without the header.
func (t *Table) Rows() [][]string { return t.rows }

// DropRows removes the rows, and keeps the widths of the columns.
func (t *Table) DropRows() { t.rows = nil }

// Write prints the header and the rows, and removes them. A later call prints only the rows added since.
func (t *Table) Write(w io.Writer) error {
	var text strings.Builder
	if t.header != nil {
		t.writeRow(&text, t.header)
	}
	for _, row := range t.rows {
		t.writeRow(&text, row)
	}
	t.header, t.rows = nil, nil
	_, err := io.WriteString(w, text.String())
	return err
}

func (t *Table) writeRow(text *strings.Builder, row []string) {
	for i, cell := range row {
		text.WriteString(cell)
		if i < len(row)-1 {
			padding := t.widths[i] - displayWidth(cell) + columnGap
			text.WriteString(strings.Repeat(" ", padding))
		}
	}
	text.WriteByte('\n')
}

// widen makes the columns wide enough for a row.
func (t *Table) widen(row []string) {
	for i, cell := range row {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], displayWidth(cell))
	}
}

// displayWidth returns how many columns of a terminal the text takes.
func displayWidth(text string) int {
	columns := 0
	for _, r := range text {
		kind := width.LookupRune(r).Kind()
		switch {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
			// Combining marks and format characters take no room.
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}

// WriteTables prints the tables that have rows, with an empty line between them.
func WriteTables(w io.Writer, tables ...*Table) error {
	separator := ""
	for _, table := range tables {
		if len(table.rows) == 0 {
			continue
		}
		if _, err := io.WriteString(w, separator); err != nil {
			return err
		}
		if err := table.Write(w); err != nil {
			return err
		}
		separator = "\n"
	}
	return nil
}
