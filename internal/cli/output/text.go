// Package output formats what the dibs command prints: tables, their cells, and JSON.
//
// Names and labels come from other users, so everything here escapes the characters
// that could move a terminal's cursor or reorder a line.
package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// WriteJSON writes a value as indented JSON.
func WriteJSON(w io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON allows DEL and the C1 controls in strings, and some terminals obey them.
	_, err := io.WriteString(w, escapeControls(text.String(), jsonEscape))
	return err
}

// WriteLines writes text for people. It keeps the line breaks, and escapes every other control character.
func WriteLines(w io.Writer, text string) error {
	for line := range strings.Lines(text) {
		if _, err := fmt.Fprintln(w, Printable(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
	return nil
}

// Printable returns text as one line, with its control characters written as Go escapes.
func Printable(text string) string { return escapeControls(text, goEscape) }

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") }

// jsonEscape keeps line breaks, which in encoded JSON occur only between values.
func jsonEscape(r rune) string {
	if r == '\n' {
		return "\n"
	}
	return fmt.Sprintf(`\u%04x`, r)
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

// Error words an error, with its hints, for use inside a longer message.
func Error(err error) string {
	if failure, ok := errors.AsType[*api.Error](err); ok {
		return failure.Title + ": " + hint.CommandLine.Detail(failure)
	}
	return err.Error()
}
