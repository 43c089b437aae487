// Package launch renders allocations as the settings that confine a workload
// to them: for Docker, Kubernetes, Slurm, PBS with PALS, and a single node.
//
// A rendering never names hardware that was not granted. What the target will
// not enforce is listed in its warnings, and what would hand it someone else's
// hardware is refused. Users' text stays text, or is refused where the target
// cannot carry it.
//
// Each function reports the problems that it finds with their paths, and its
// result is meaningful only when it reports none. Equal inputs give equal
// results, and nothing here touches a clock, file or network.
package launch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Where a function takes two arguments, the path of a problem starts with one of these.
const (
	atAllocation  api.Path = "/allocation"
	atAllocations api.Path = "/allocations"
	atPlacement   api.Path = "/placement"
	atOptions     api.Path = "/options"
)

// maxProblems keeps the answer to a huge, wholly wrong argument small.
const maxProblems = 50

// report collects what one rendering refuses and what it warns of.
type report struct {
	unknown  demand.Unknown
	problems api.Problems
	warnings []string
}

// failf reports a problem, unless the field is unknown.
func (r *report) failf(at api.Path, summary, format string, args ...any) {
	if len(r.problems) < maxProblems && !r.unknown.Covers(at) {
		r.problems = append(r.problems, api.Problem{Field: at, Summary: summary, Detail: fmt.Sprintf(format, args...)})
	}
}

func (r *report) failed() bool { return len(r.problems) > 0 }

// warnf adds a warning, once however many cards it applies to.
func (r *report) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

// fewEnough checks the length of a list against its limit.
func (r *report) fewEnough(at api.Path, what string, count, most int) bool {
	if count > most {
		r.failf(at, "Too many "+what+"s", "There are %s, and the limit is %s. Remove some.", spell.Count(count, what), spell.Int(most))
	}
	return count <= most
}

// index checks the number of a core or a card.
func (r *report) index(at api.Path, what string, n int) bool {
	valid := 0 <= n && n <= api.MaxIndex
	if !valid {
		r.failf(at, "Invalid "+what, "The %s is %d. Choose a whole number from 0 to the limit of %s.", what, n, spell.Int(api.MaxIndex))
	}
	return valid
}

// indices checks the cores or the cards of one node.
func (r *report) indices(at api.Path, what string, numbers []int, most int) {
	if !r.fewEnough(at, what, len(numbers), most) {
		return
	}
	seen := make(map[int]bool, len(numbers))
	for i, n := range numbers {
		if r.index(at.Index(i), what, n) && seen[n] {
			r.failf(at.Index(i), "Duplicate "+what, "The %s %d is listed twice. List each once.", what, n)
		}
		seen[n] = true
	}
}

// listItem checks text that will travel in a comma-separated list.
func (r *report) listItem(at api.Path, what, text string) bool {
	summary := "Invalid " + what
	switch {
	case strings.TrimSpace(text) == "":
		r.failf(at, summary, "The %s is blank. Fill it in or remove it.", what)
	case len(text) > api.MaxNameBytes:
		r.failf(at, summary, "The %s is %s bytes long, and the limit is %d. Shorten it.", what, spell.Int(len(text)), api.MaxNameBytes)
	case strings.Contains(text, ","):
		r.failf(at, summary, "The %s %s has a comma, so it would be read as several. Give each one separately.", what, spell.Quote(text))
	case !printable(text) || strings.TrimSpace(text) != text:
		r.failf(at, summary, "The %s %s has a space at one end or a character that is not printable. Remove it.", what, spell.Quote(text))
	default:
		return true
	}
	return false
}

// choice checks that text is one of a few fixed words.
func choice[T ~string](r *report, at api.Path, what string, text T, choices ...T) bool {
	valid := slices.Contains(choices, text)
	if !valid {
		r.failf(at, "Unknown "+what, "%s is not a %s.%s Choose %s.", spell.Quote(text), what, spell.DidYouMean(string(text), choices), spell.Or(choices))
	}
	return valid
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

func decimals(numbers []int) []string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.Itoa(n)
	}
	return texts
}

func commaList(numbers []int) string { return strings.Join(decimals(numbers), ",") }
