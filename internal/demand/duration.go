package demand

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	day = 24 * time.Hour
	// maxDuration keeps every sum of times far from overflow.
	maxDuration = 3650 * day
)

var (
	durationForm = regexp.MustCompile(`^(0|(\d+(\.\d+)?(ms|s|m|h|d|w))+)$`)
	// durationTerm also finds the terms of a duration written in words.
	durationTerm  = regexp.MustCompile(`(\d+(?:\.\d+)?)\s*([a-z]*)`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day,
	}
	// unitWords has the unit that each word stands for. It is used only to suggest a correction.
	unitWords = map[string]string{
		"millisecond": "ms",
		"sec":         "s", "second": "s",
		"min": "m", "minute": "m",
		"hr": "h", "hour": "h",
		"day": "d",
		"wk":  "w", "week": "w",
	}
)

// Duration reads a length of time such as "90s", "1h30m" or "7d". Problems are
// reported at the path given.
func Duration(at api.Path, text string) (time.Duration, api.Problems) {
	var c checker
	length, _ := c.duration(at, &text)
	return length, c.problems
}

// duration reads an optional duration, and reports whether one was given and is valid.
func (c *checker) duration(at api.Path, text *string) (time.Duration, bool) {
	const summary = "Invalid duration"
	if text == nil {
		return 0, false
	}
	if len(*text) > api.MaxQuantityBytes {
		c.failf(at, summary,
			`%s is longer than the limit of %d bytes. Write a duration such as "90s".`,
			spell.Quote(*text), api.MaxQuantityBytes)
		return 0, false
	}
	if !durationForm.MatchString(*text) {
		c.failf(at, summary, "%s is not a duration. %s", spell.Quote(*text), suggestDuration(*text))
		return 0, false
	}
	var total float64
	for _, term := range durationTerm.FindAllStringSubmatch(*text, -1) {
		count, _ := strconv.ParseFloat(term[1], 64) // the form has been checked
		total += count * float64(durationUnits[term[2]])
	}
	if total > float64(maxDuration) {
		c.failf(at, summary, "%s is longer than the limit of %dd. Write less.", spell.Quote(*text), maxDuration/day)
		return 0, false
	}
	return time.Duration(total).Round(time.Millisecond), true
}

// suggestDuration says how to write an invalid duration, such as "2 hours".
func suggestDuration(text string) string {
	const general = `Write a number and a unit (s, m, h, d or w), such as "90s", "1h30m" or "7d".`
	if strings.HasPrefix(text, "-") {
		return "It may not be negative."
	}
	var suggestion strings.Builder
	for _, term := range durationTerm.FindAllStringSubmatch(strings.ToLower(text), -1) {
		unit := term[2]
		if durationUnits[unit] == 0 {
			unit = unitWords[strings.TrimSuffix(unit, "s")]
		}
		if unit == "" {
			return general
		}
		suggestion.WriteString(term[1] + unit)
	}
	// A suggestion would be wrong for "1,5h", which has a decimal comma, and for the ISO 8601 "P1M", which is a month.
	if suggestion.Len() == 0 || strings.ContainsAny(text, ",P") {
		return general
	}
	return "Write " + spell.Quote(suggestion.String()) + "."
}
