package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// table is rows of text under a header, which may be nil.
type table struct {
	header []string
	rows   [][]string
}

func newTable(header ...string) *table { return &table{header: header} }

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// write aligns the columns. An empty cell is a dash, so that each has a word for awk.
func (t *table) write(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{t.header}, t.rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(printable(cell), "-")
		}
		if len(cells) > 0 {
			fmt.Fprintln(aligned, strings.Join(cells, "\t"))
		}
	}
	return aligned.Flush()
}

// print writes a command's result: the value under --json, else the table.
func (a *app) print(value any, t *table) error {
	if a.json {
		return writeJSON(a.Stdout, value)
	}
	return t.write(a.Stdout)
}

// notef writes lines for people to standard error.
func (a *app) notef(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		fmt.Fprintln(a.Stderr, printable(strings.TrimSuffix(line, "\n")))
	}
}

func writeJSON(w io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON allows DEL and the C1 controls in strings, and some terminals obey them.
	_, err := io.WriteString(w, escapeControls(text.String(), func(r rune) string {
		if r == '\n' {
			return "\n"
		}
		return fmt.Sprintf(`\u%04x`, r)
	}))
	return err
}

// printable spells out whatever in text could move the cursor or reorder a line.
func printable(text string) string {
	return escapeControls(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

func escapeControls(text string, escape func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(escape(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// timeCell spells a time in UTC to the second, and the zero time as nothing.
func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
