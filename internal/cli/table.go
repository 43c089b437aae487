package cli

import (
	"bufio"
	"cmp"
	"io"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// table is rows of text under a header, which may be nil.
type table struct {
	header []string
	rows   [][]string
	// widths only grow, so that a table written a few rows at a time stays aligned.
	widths []int
}

func newTable(header ...string) *table { return &table{header: header} }

// add takes any text. An empty cell becomes a dash, so that each has a word for awk.
func (t *table) add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cmp.Or(printable(cell), "-")
	}
	t.rows = append(t.rows, row)
}

func (t *table) lines() [][]string {
	if t.header == nil {
		return t.rows
	}
	return append([][]string{t.header}, t.rows...)
}

// fit widens the columns to hold the rows.
func (t *table) fit() {
	for _, row := range t.lines() {
		for i, cell := range row {
			if i == len(t.widths) {
				t.widths = append(t.widths, 0)
			}
			t.widths[i] = max(t.widths[i], displayWidth(cell))
		}
	}
}

func (t *table) write(w io.Writer) error {
	const gap = 2
	t.fit()
	buffered := bufio.NewWriter(w)
	for _, row := range t.lines() {
		for i, cell := range row {
			if i < len(row)-1 {
				cell += strings.Repeat(" ", t.widths[i]-displayWidth(cell)+gap)
			}
			_, _ = buffered.WriteString(cell) // Flush reports the first error
		}
		_ = buffered.WriteByte('\n')
	}
	return buffered.Flush()
}

// displayWidth is how many columns of a terminal text takes.
func displayWidth(text string) int {
	columns := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}

// timeCell spells a time in UTC to the second, and the zero time as nothing.
func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return spell.Time(t)
}
