package source

import (
	"regexp"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var jsonStart = regexp.MustCompile(`(?m)^\s*(\{\s*("|$)|\[\s*\{)`)

// HasJSON reports whether an object, or an array of objects, starts on one of the text's first lines.
func HasJSON(text string) bool { return jsonStart.MatchString(Head(text)) }

// SkipToJSON returns the offset at which the text's JSON starts, and notes any prompt or warning before it.
func (r *Report) SkipToJSON(text string) int { return r.SkipTo(text, jsonStart, "JSON") }

// SkipTo returns the offset of the first match of start, or 0 if there is none, and notes any text before it.
func (r *Report) SkipTo(text string, start *regexp.Regexp, format string) int {
	match := start.FindStringIndex(Head(text))
	if match == nil {
		return 0
	}
	if before := strings.TrimSpace(text[:match[0]]); before != "" {
		r.Notef(Line(1), "%s comes before the %s, and is left out.", spell.Quote(before), format)
	}
	return match[0]
}
