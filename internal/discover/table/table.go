// Package table reads delimited text as people and programs save it. It finds the delimiter and the header, and
// parses the numbers, sizes and booleans in cells.
package table

import (
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// MaxHeaderRow is the last row that may be the header.
const MaxHeaderRow = 50

const maxRowBytes = 2 << 20

// CommentNote is the note for a row that is commented out.
const CommentNote = "This is a comment, and is left out."

// separatorHint is the first line by which Excel names a file's delimiter.
var separatorHint = regexp.MustCompile(`^"?sep=(.)"?\s*\n`)

// Table is delimited text whose delimiter is known.
type Table struct {
	// Header has the number 0 if the table has none.
	Header Row

	text      string
	delimiter rune
}

// Find tries each delimiter on the top rows, and takes as the header the first row with the highest score above 0.
// A wider row wins a tie. A row of data can score too, as "n1,server,gpu" does, so a row with digits replaces an
// earlier one only if it is also wider.
func Find(text string, score func(Row) int) (Table, bool) {
	delimiters := []rune{',', ';', '\t', '|'}
	if hint := separatorHint.FindStringSubmatch(source.Head(text)); hint != nil {
		text = text[len(hint[0]):]
		delimiters = []rune(hint[1])
	}
	best := Table{text: text}
	bestScore := 0
	for _, delimiter := range delimiters {
		top := Table{text: source.Head(text), delimiter: delimiter}
		for row := range top.Rows() {
			if row.Number > MaxHeaderRow || row.fault != "" {
				break
			}
			points := score(row)
			if points == 0 || row.IsCommand() {
				continue
			}
			wider := row.Filled() > best.Header.Filled()
			if (points >= bestScore && wider) || (points > bestScore && !row.HasDigits()) {
				best.Header, best.delimiter = row, delimiter
				bestScore = points
			}
		}
	}
	return best, bestScore > 0
}

// Rows yields every row that is not empty. It ends after a row that cannot be read.
func (t Table) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		limited := &io.LimitedReader{R: strings.NewReader(t.text)}
		records := t.newReader(limited)
		records.LazyQuotes = true // People write 19" for inches.
		earlierBreaks := 0        // A line break inside a cell does not start a row.
		for {
			start := records.InputOffset()
			limited.N = maxRowBytes
			cells, err := records.Read()
			if err != nil {
				return
			}
			line, _ := records.FieldPos(0)
			row := Row{Number: line - earlierBreaks, Cells: cells}
			breaks := 0
			for i, cell := range cells {
				breaks += strings.Count(cell, "\n")
				cells[i] = strings.TrimFunc(cell, IsPadding)
			}
			earlierBreaks += breaks

			if limited.N == 0 {
				row.fault = "This row is past the limit of 2 MiB. Check for a quote that is never closed."
			} else if breaks > 0 && !t.wellQuoted(t.text[start:records.InputOffset()]) {
				row.fault = "A cell starts with a quote that does not close, and would swallow the rows below. " +
					`Close it, and write a quote inside a cell as "".`
			}
			if row.fault != "" {
				yield(row)
				return
			}
			if row.Filled() > 0 && !yield(row) {
				return
			}
		}
	}
}

func (t Table) newReader(from io.Reader) *csv.Reader {
	records := csv.NewReader(from)
	records.Comma = t.delimiter
	records.FieldsPerRecord = -1
	records.TrimLeadingSpace = !IsPadding(t.delimiter) // Trimming tabs would join empty cells.
	return records
}

func (t Table) wellQuoted(record string) bool {
	_, err := t.newReader(strings.NewReader(record)).Read()
	return err == nil
}

// Body yields the rows of data, and reports the other rows. It ends when the report has stopped.
func (t Table) Body(report *source.Report) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for row := range t.Rows() {
			switch {
			case report.Stopped():
				return
			case row.fault != "":
				report.Failf(row.Place(), "%s", row.fault)
			case row.Number < t.Header.Number:
				report.Notef(row.Place(), "%s is above the header, and is left out.", row.Quoted())
			case row.Number == t.Header.Number, row.isRule():
			case slices.EqualFunc(row.Cells, t.Header.Cells, strings.EqualFold):
				report.Notef(row.Place(), "This repeats the header, and is left out.")
			case strings.HasPrefix(row.Cells[0], "# "):
				report.Notef(row.Place(), CommentNote)
			default:
				if !yield(row) {
					return
				}
			}
		}
	}
}

// CellPlace names a cell by its row and its column.
func (t Table) CellPlace(row Row, column int) source.Place {
	return row.Place() + ", " + t.ColumnPlace(column)
}

// ColumnPlace names a column by its letter, as a spreadsheet shows it, and by its header.
func (t Table) ColumnPlace(column int) source.Place {
	name := ""
	for n := column + 1; n > 0; n = (n - 1) / 26 {
		name = string(rune('A'+(n-1)%26)) + name
	}
	if header := t.Header.Cell(column); header != "" {
		name += " (" + spell.Quote(header) + ")"
	}
	return source.Place("column " + name)
}
