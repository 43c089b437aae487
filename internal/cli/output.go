package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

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
