// Package spell formats the pieces that error messages share: lists, counts,
// sizes, times and the nearest match for a misspelt name.
package spell

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agext/levenshtein"
)

// Or joins choices: "a, b or c".
func Or[T ~string](items []T) string { return join(items, "or") }

// And joins items: "a, b and c".
func And[T ~string](items []T) string { return join(items, "and") }

// AndMore joins the first items and counts the rest: "a, b and 3 more".
func AndMore(items []string, most int) string {
	if len(items) <= most {
		return And(items)
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:most], ", "), Int(len(items)-most))
}

func join[T ~string](items []T, conjunction string) string {
	var text strings.Builder
	for i, item := range items {
		switch {
		case i == 0:
		case i == len(items)-1:
			text.WriteString(" " + conjunction + " ")
		default:
			text.WriteString(", ")
		}
		text.WriteString(string(item))
	}
	return text.String()
}

// Quote quotes a user's text, cutting it short after 80 characters.
func Quote[T ~string](text T) string {
	const most = 80
	if utf8.RuneCountInString(string(text)) > most {
		return fmt.Sprintf("%.*q...", most, string(text))
	}
	return strconv.Quote(string(text))
}

// QuoteAll quotes each item.
func QuoteAll[T ~string](items []T) []string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = Quote(item)
	}
	return quoted
}

// Int groups the digits of n: "5,000".
func Int[T ~int | ~int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	// Insert commas from the right, but none straight after a minus sign.
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count puts a number before a regular noun: "1 card", "8 cards".
func Count[T ~int | ~int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Int(n) + " " + noun + "s"
}

// Number formats a number with no trailing zeros, and in full unless that would
// take more digits than anyone can read.
func Number(n float64) string {
	if size := math.Abs(n); size >= 1e21 || (size > 0 && size < 1e-9) {
		return strconv.FormatFloat(n, 'g', -1, 64)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

// Amount formats a number of cards, cores or hours to the ledger's four decimal places: "80,000", "2.375".
func Amount(n float64) string {
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(n, 'f', 4, 64), ".")
	if count, err := strconv.ParseInt(whole, 10, 64); err == nil {
		whole = Int(count)
	}
	fraction = strings.TrimRight(fraction, "0")
	if fraction == "" {
		return whole
	}
	return whole + "." + fraction
}

// Percent formats a part of a whole: "42%". Rounding never gives 0% or 100%.
func Percent(part, whole float64) string {
	switch {
	case part <= 0:
		return "0%"
	case part >= whole:
		return "100%"
	default:
		percent := math.Round(100 * part / whole)
		return Number(min(max(percent, 1), 99)) + "%"
	}
}

// Bytes formats a size in the largest binary unit that it fills, cut to two
// decimals: "64Gi", "1.5Ti". Written as a quantity, it is never more than n.
func Bytes(n int64) string {
	if n < 1024 {
		return strconv.FormatInt(n, 10)
	}
	units := []string{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}
	power := (bits.Len64(uint64(n)) - 1) / 10 // of 1024

	// n*100 may overflow 64 bits, and a float could round it up, so the division uses 128 bits.
	high, low := bits.Mul64(uint64(n), 100)
	hundredths, _ := bits.Div64(high, low, 1<<(10*power))
	return Number(float64(hundredths)/100) + units[power-1]
}

// Nearest finds the candidate that text most likely misspells. It ignores case, spaces and
// punctuation. Of equally near candidates it returns the first.
func Nearest[T ~string](text string, candidates []T) (nearest T, found bool) {
	const longest = 256 // No valid name is longer.
	if len(text) > longest {
		return "", false
	}
	wanted := fold(text)
	// A misspelling has at most one edit for every three characters, and at most three edits in all.
	mostEdits := min(utf8.RuneCountInString(wanted)/3, 3)
	best := mostEdits + 1
	for _, candidate := range candidates {
		if len(candidate) > longest {
			continue
		}
		distance := editDistance(wanted, fold(string(candidate)))
		if distance < best {
			best = distance
			nearest, found = candidate, true
		}
	}
	return nearest, found
}

// editDistance is the Levenshtein distance. That takes quadratic time, so long names
// count only as the same or as wholly different.
func editDistance(a, b string) int {
	const longest = 32
	switch {
	case a == b:
		return 0
	case len(a) > longest || len(b) > longest:
		return math.MaxInt
	default:
		return levenshtein.Distance(a, b, nil)
	}
}

// DidYouMean is ` Did you mean "x"?` for the nearest candidate, or nothing.
func DidYouMean[T ~string](text string, candidates []T) string {
	if nearest, found := Nearest(text, candidates); found {
		return " Did you mean " + Quote(nearest) + "?"
	}
	return ""
}

// fold keeps only the letters and digits of a text, in lower case.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// Alike reports whether two names differ only in case, spaces and punctuation.
func Alike(a, b string) bool { return fold(a) == fold(b) }

// Time formats an instant in RFC 3339 and UTC, to the second.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Duration formats a length of time as users write one, to the second: "1d12h", "90ms".
func Duration(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	var text strings.Builder
	d = d.Round(time.Second)
	for _, unit := range timeUnits {
		if count := int64(d / unit.length); count > 0 {
			fmt.Fprintf(&text, "%d%s", count, unit.symbol)
		}
		d %= unit.length
	}
	return text.String()
}

var timeUnits = []struct {
	symbol string
	length time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}}
