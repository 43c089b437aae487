package discover

import (
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	// rowsAboveHeader bounds the search for a header.
	rowsAboveHeader = 50
	maxRowBytes     = 2 << 20

	commentNote = "This is a comment, and is left out."
)

var separatorHint = regexp.MustCompile(`^"?sep=(.)"?\s*\n`)

// table is delimited text, with its header found.
type table struct {
	text      string
	delimiter rune
	// header has number 0 if there is none.
	header row
}

// row is numbered as a spreadsheet shows it. Its cells are trimmed.
type row struct {
	number int
	cells  []string
	// fault says why the row cannot be read, which ends the table.
	fault string
}

func (w row) place() place { return place("row " + strconv.Itoa(w.number)) }

// cell is empty for a column that the row lacks, and for -1.
func (w row) cell(column int) string {
	if column < 0 || column >= len(w.cells) {
		return ""
	}
	return w.cells[column]
}

func (w row) filled() int {
	count := 0
	for _, cell := range w.cells {
		if cell != "" {
			count++
		}
	}
	return count
}

func (w row) isCommand() bool { return slices.ContainsFunc(w.cells, isCommand) }

func (w row) hasDigits() bool { return slices.ContainsFunc(w.cells, hasDigits) }

func hasDigits(text string) bool { return strings.ContainsAny(text, "0123456789") }

// isRule reports whether text is empty, or a line drawn with dashes.
func isRule(text string) bool { return strings.Trim(text, "-=:") == "" }

// quoted is the row's text, for a message.
func (w row) quoted() string {
	return spell.Quote(strings.Join(slices.DeleteFunc(slices.Clone(w.cells), func(cell string) bool { return cell == "" }), ", "))
}

// findTable tries each delimiter, and takes as the header the first of the top
// rows with the highest score above 0, and of those the widest. A row of data can
// score, as "n1,server,gpu" does, so one with digits must also be wider.
func findTable(text string, score func(row) int) (table, bool) {
	delimiters := []rune{',', ';', '\t', '|'}
	if hint := separatorHint.FindStringSubmatch(head(text)); hint != nil {
		text, delimiters = text[len(hint[0]):], []rune(hint[1])
	}
	best, bestScore := table{text: text}, 0
	for _, delimiter := range delimiters {
		for w := range (table{text: head(text), delimiter: delimiter}).rows() {
			if w.number > rowsAboveHeader || w.fault != "" {
				break
			}
			s, wider := score(w), w.filled() > best.header.filled()
			if s > 0 && !w.isCommand() && (s >= bestScore && wider || s > bestScore && !w.hasDigits()) {
				best.delimiter, best.header, bestScore = delimiter, w, s
			}
		}
	}
	return best, bestScore > 0
}

// rows yields the rows that are not empty.
func (t table) rows() iter.Seq[row] {
	return func(yield func(row) bool) {
		budget := &io.LimitedReader{R: strings.NewReader(t.text)}
		records := t.records(budget)
		records.LazyQuotes = true // people write 19" for inches
		folded := 0               // line ends inside cells
		for {
			start := records.InputOffset()
			budget.N = maxRowBytes
			cells, err := records.Read()
			if err != nil {
				return
			}
			first, _ := records.FieldPos(0)
			w := row{number: first - folded, cells: cells}
			breaks := 0
			for i, cell := range cells {
				breaks += strings.Count(cell, "\n")
				cells[i] = strings.TrimFunc(cell, isPadding)
			}
			folded += breaks
			if budget.N == 0 {
				w.fault = "This row is past the limit of 2 MiB. Check for a quote that is never closed."
			} else if breaks > 0 && !t.wellQuoted(t.text[start:records.InputOffset()]) {
				w.fault = `A cell starts with a quote that does not close, and would swallow the rows below. Close it, and write a quote inside a cell as "".`
			}
			if (w.filled() > 0 || w.fault != "") && !yield(w) || w.fault != "" {
				return
			}
		}
	}
}

func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' }

func (t table) records(from io.Reader) *csv.Reader {
	records := csv.NewReader(from)
	records.Comma, records.FieldsPerRecord = t.delimiter, -1
	records.TrimLeadingSpace = !unicode.IsSpace(t.delimiter) // which would join empty cells
	return records
}

func (t table) wellQuoted(record string) bool {
	_, err := t.records(strings.NewReader(record)).Read()
	return err == nil
}

// body yields the rows of data, and reports all others.
func (r *reader) body(t table) iter.Seq[row] {
	return func(yield func(row) bool) {
		for w := range t.rows() {
			switch {
			case r.stopped():
				return
			case w.fault != "":
				r.failf(w.place(), "%s", w.fault)
			case w.number < t.header.number:
				r.notef(w.place(), "%s is above the header, and is left out.", w.quoted())
			case w.number == t.header.number, !slices.ContainsFunc(w.cells, func(cell string) bool { return !isRule(cell) }):
			case slices.EqualFunc(w.cells, t.header.cells, strings.EqualFold):
				r.notef(w.place(), "This repeats the header, and is left out.")
			case strings.HasPrefix(w.cells[0], "# "):
				r.notef(w.place(), commentNote)
			case !yield(w):
				return
			}
		}
	}
}

// fitsHeader checks that a row has nothing to the right of the last column.
func (r *reader) fitsHeader(w row, columns int) bool {
	if len(w.cells) <= columns || (row{cells: w.cells[columns:]}).filled() == 0 {
		return true
	}
	r.failf(w.place(), "This row has %s, and the header has %d. Put quotes around any cell that holds the delimiter, such as a number with a comma.",
		spell.Count(len(w.cells), "cell"), columns)
	return false
}

// cellPlace names a cell by its row, and by its column's letter and header.
func (t table) cellPlace(w row, column int) place { return w.place() + ", " + t.columnPlace(column) }

func (t table) columnPlace(column int) place {
	letters := ""
	for n := column + 1; n > 0; n = (n - 1) / 26 {
		letters = string(rune('A'+(n-1)%26)) + letters
	}
	if header := t.header.cell(column); header != "" {
		letters += " (" + spell.Quote(header) + ")"
	}
	return place("column " + letters)
}

// isNone reports whether a cell about hardware says that there is none. Elsewhere, "NA" and "no" are text.
func isNone(cell string) bool {
	switch strings.ToLower(cell) {
	case "none", "no", "na", "nan", "null", "no gpu", "no gpus", "cpu only", "cpu-only":
		return true
	}
	return isMissing(cell)
}

// isMissing reports whether a cell says that it has no value.
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "–", "—", "n/a", "#n/a", "[n/a]", "[not supported]":
		return true
	}
	return false
}
