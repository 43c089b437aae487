package blueprint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Problem is one thing wrong with a blueprint, or with what was given to it.
type Problem struct {
	// Line counts from 1. It is 0 if the fault is in the inputs given.
	Line   int
	Detail string
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.Detail
	}
	return fmt.Sprintf("Line %d: %s", p.Line, p.Detail)
}

// Error lists the first problems that were found, in the order of the file.
type Error struct{ Problems []Problem }

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

const maxProblems = 20

// reader collects the problems of one pass over a blueprint. Its methods report a problem and go on,
// so that the author sees several at once.
type reader struct {
	engine   *template.Engine
	problems []Problem
	// failures counts every report, while problems holds a repeated one only once.
	// An alias, or a variable that both activities use, can repeat a problem.
	failures int
}

func newReader() *reader { return &reader{engine: template.NewEngine()} }

// stopped reports whether reading on would report nothing new.
func (r *reader) stopped() bool { return r.failures >= maxProblems || r.engine.Exhausted() }

func (r *reader) add(problems ...Problem) {
	for _, p := range problems {
		if r.failures >= maxProblems {
			return
		}
		r.failures++
		if !slices.Contains(r.problems, p) {
			r.problems = append(r.problems, p)
		}
	}
}

// report adds a problem on a line.
func (r *reader) report(line int, format string, args ...any) {
	r.add(Problem{Line: line, Detail: fmt.Sprintf(format, args...)})
}

// failf adds a problem on the line of a node.
func (r *reader) failf(at *yaml.Node, format string, args ...any) { r.report(at.Line, format, args...) }

// check returns true if err is nil. Otherwise it adds err as a problem, written as a sentence.
func (r *reader) check(at *yaml.Node, err error) bool {
	if err == nil {
		return true
	}
	first, size := utf8.DecodeRuneInString(err.Error())
	r.failf(at, "%c%s.", unicode.ToUpper(first), err.Error()[size:])
	return false
}

// alternatives returns a sentence about a name that is not a key of known.
// The sentence suggests the nearest key, or else lists the keys.
func alternatives[V any](name string, known map[string]V) string {
	names := slices.Sorted(maps.Keys(known))
	if suggestion := spell.DidYouMean(name, names); suggestion != "" {
		return suggestion
	}
	if len(names) == 0 {
		return " There are none."
	}
	return " The names are " + spell.AndMore(spell.QuoteAll(names), 10) + "."
}

func (r *reader) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return &Error{r.problems}
}
