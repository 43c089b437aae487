package launch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxProblems keeps the answer to a huge, wholly wrong argument small.
const maxProblems = 50

// hostName keeps out what launchers read as syntax: a comma adds hosts, and
// srun takes brackets for a range and anything with a slash for a file.
var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)

// Report collects what one rendering refuses and what it warns of. Its Check
// methods add a problem for a bad value, and report whether the value was good.
type Report struct {
	// Unknown lists the fields whose values Terraform does not know yet.
	Unknown  demand.Unknown
	Problems api.Problems
	Warnings []string
}

// Failf adds a problem, unless the field is unknown.
func (r *Report) Failf(at api.Path, summary, format string, args ...any) {
	if len(r.Problems) < maxProblems && !r.Unknown.Covers(at) {
		r.Problems = append(r.Problems, api.Problem{Field: at, Summary: summary, Detail: fmt.Sprintf(format, args...)})
	}
}

// Failed reports whether there is a problem.
func (r *Report) Failed() bool { return len(r.Problems) > 0 }

// Warnf adds a warning, unless the report already has the same one.
func (r *Report) Warnf(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	if !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// CheckCount checks the length of a list against its limit.
func (r *Report) CheckCount(at api.Path, noun string, count, limit int) bool {
	if count > limit {
		r.Failf(at, "Too many "+noun+"s", "There are %s, and the limit is %s. Remove some.",
			spell.Count(count, noun), spell.Int(limit))
	}
	return count <= limit
}

// checkIndex checks the number of a core or a card.
func (r *Report) checkIndex(at api.Path, noun string, n int) bool {
	valid := 0 <= n && n <= api.MaxIndex
	if !valid {
		r.Failf(at, "Invalid "+noun, "The %s is %d. Choose a whole number from 0 to the limit of %s.",
			noun, n, spell.Int(api.MaxIndex))
	}
	return valid
}

// CheckIndices checks the numbers of one node's cores or cards.
func (r *Report) CheckIndices(at api.Path, noun string, numbers []int, limit int) {
	if !r.CheckCount(at, noun, len(numbers), limit) {
		return
	}
	seen := make(map[int]bool, len(numbers))
	for i, n := range numbers {
		if r.checkIndex(at.Index(i), noun, n) && seen[n] {
			r.Failf(at.Index(i), "Duplicate "+noun, "The %s %d is listed twice. List each once.", noun, n)
		}
		seen[n] = true
	}
}

// CheckListItem checks text that will be one item of a comma-separated list.
func (r *Report) CheckListItem(at api.Path, noun, text string) bool {
	summary := "Invalid " + noun
	switch {
	case strings.TrimSpace(text) == "":
		r.Failf(at, summary, "The %s is blank. Fill it in or remove it.", noun)
	case len(text) > api.MaxNameBytes:
		r.Failf(at, summary, "The %s is %s bytes long, and the limit is %d. Shorten it.",
			noun, spell.Int(len(text)), api.MaxNameBytes)
	case strings.Contains(text, ","):
		r.Failf(at, summary, "The %s %s has a comma, so it would be read as several. Give each one separately.",
			noun, spell.Quote(text))
	case !IsPrintable(text) || strings.TrimSpace(text) != text:
		r.Failf(at, summary, "The %s %s has a space at one end or a character that is not printable. Remove it.",
			noun, spell.Quote(text))
	default:
		return true
	}
	return false
}

// CheckChoice checks that text is one of a few fixed words.
func CheckChoice[T ~string](r *Report, at api.Path, noun string, text T, choices ...T) bool {
	valid := slices.Contains(choices, text)
	if !valid {
		r.Failf(at, "Unknown "+noun, "%s is not a %s.%s Choose %s.",
			spell.Quote(text), noun, spell.DidYouMean(string(text), choices), spell.Or(choices))
	}
	return valid
}

// WarnOfOwnChoice warns that a scheduler such as Slurm takes a count of things, and not the granted ones.
func (r *Report) WarnOfOwnChoice(scheduler, behaviour string) {
	r.Warnf("%s %s. That is safe only on a whole instance, or where %[1]s runs everything on it.", scheduler, behaviour)
}

// IsHostName reports whether launchers, host files and inventories all read the name as one host.
func IsHostName(name string) bool { return hostName.MatchString(name) }

// IsPrintable reports whether text is valid UTF-8 without control characters.
func IsPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}
