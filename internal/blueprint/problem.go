package blueprint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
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

// Error is the first few things wrong, in the order of the file.
type Error struct{ Problems []Problem }

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

const maxProblems = 20

// reader collects the problems of one pass over a blueprint.
type reader struct {
	engine   *template.Engine
	problems []Problem
	// failures also counts a problem met again, through an alias or a second activity.
	failures int
}

func newReader() *reader { return &reader{engine: template.NewEngine()} }

// stopped reports whether reading on would report nothing new.
func (r *reader) stopped() bool { return r.failures >= maxProblems || r.engine.Exhausted() }

func (r *reader) report(line int, format string, args ...any) {
	if r.failures >= maxProblems {
		return
	}
	r.failures++
	if p := (Problem{line, fmt.Sprintf(format, args...)}); !slices.Contains(r.problems, p) {
		r.problems = append(r.problems, p)
	}
}

func (r *reader) failf(at *yaml.Node, format string, args ...any) { r.report(at.Line, format, args...) }

// check reports an error as a sentence, and whether there was none.
func (r *reader) check(at *yaml.Node, err error) bool {
	if err != nil {
		first, size := utf8.DecodeRuneInString(err.Error())
		r.failf(at, "%c%s.", unicode.ToUpper(first), err.Error()[size:])
	}
	return err == nil
}

func (r *reader) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return &Error{r.problems}
}
