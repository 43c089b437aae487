// Package template renders the Liquid of blueprints, in which a variable may
// start with a dot: {{ .inputs.model }}.
//
// A result keeps the author's text apart from the values printed into it, so
// that the caller can keep values from becoming code. Rendering reads no file,
// clock or map order, and its work is counted in steps and bytes: equal inputs
// give equal results, or the same refusal. A name that is missing is an error,
// never an empty string.
package template

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/osteele/liquid/parser"
	"github.com/osteele/liquid/render"
	"github.com/osteele/liquid/tags"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Limits on all the work of one [Engine].
const (
	MaxSteps       = 500_000  // tags and words of expressions, once for each turn of a loop
	MaxWorkBytes   = 32 << 20 // passed through filters and captures
	MaxOutputBytes = 1 << 20  // in all results
)

// Engine compiles and renders templates on one budget. It is not safe for
// concurrent use.
type Engine struct {
	config  render.Config
	filters []string
	// actions are what the library calls back for, by their index.
	actions []action

	steps, workBytes, outputBytes int

	pieces []Piece
	// failure is the error of an action or filter, before the library rewords it.
	failure error
}

type action func(io.Writer, render.Context) error

// NewEngine makes an engine with a full budget.
func NewEngine() *Engine {
	e := &Engine{config: render.NewConfig()}
	tags.AddStandardTags(&e.config)
	e.config.UnregisterTag("include")
	e.config.AddTag(actionTag, func(index string) (func(io.Writer, render.Context) error, error) {
		i, err := strconv.Atoi(index)
		return func(w io.Writer, ctx render.Context) error { return e.fail(e.actions[i](w, ctx)) }, err
	})
	e.addFilters()
	return e
}

// Spend takes work from the budget, and fails once it is used up.
func (e *Engine) Spend(steps, bytes int) error {
	e.steps += min(steps, MaxSteps+1)
	e.workBytes += min(bytes, MaxWorkBytes+1)
	switch {
	case e.steps > MaxSteps:
		return fmt.Errorf("the blueprint takes more than the limit of %s steps to render. Shorten its loops", spell.Int(MaxSteps))
	case e.workBytes > MaxWorkBytes:
		return errors.New("the blueprint works through more than the limit of 32 MiB of text. Shorten its loops and values")
	case e.outputBytes > MaxOutputBytes:
		return errors.New("the blueprint renders to more than the limit of 1 MiB. Print less")
	}
	return nil
}

// Exhausted reports whether the budget is used up, so that nothing more will render.
func (e *Engine) Exhausted() bool { return e.Spend(0, 0) != nil }

func (e *Engine) fail(err error) error {
	if e.failure == nil {
		e.failure = err
	}
	return err
}

// Template is compiled Liquid.
type Template struct {
	// References are the outside variables that it reads.
	References []Reference

	engine *Engine
	root   render.Node
}

// Reference is a variable and, where the template spells it out, the field read from it.
type Reference struct{ Variable, Field string }

// Reads reports whether the template reads the variable.
func (t *Template) Reads(variable string) bool {
	return slices.ContainsFunc(t.References, func(r Reference) bool { return r.Variable == variable })
}

// Piece is a stretch of a result: the author's text, or one printed value.
type Piece struct {
	Text string
	// Expression is what printed the value, as the author wrote it. It is empty
	// for the author's text.
	Expression string
}

// Join is the result as plain text.
func Join(pieces []Piece) string {
	var text strings.Builder
	for _, piece := range pieces {
		text.WriteString(piece.Text)
	}
	return text.String()
}

// Compile checks a template's syntax, tags and filters.
func (e *Engine) Compile(source string) (*Template, error) {
	c := compiler{engine: e, locals: map[string]bool{"forloop": true, "empty": true, "blank": true}}
	if err := c.compile(source); err != nil {
		return nil, err
	}
	t := &Template{engine: e, References: slices.DeleteFunc(c.references, func(r Reference) bool { return c.locals[r.Variable] })}
	return t, e.guard(func() (err error) {
		t.root, err = e.config.Compile(strings.Join(c.program, ""), parser.SourceLoc{Pathname: pathname})
		return err
	})
}

// Render runs the template on variables made of strings, ints, float64s, bools,
// nil, []any and map[string]any. Lists and maps print as JSON.
func (t *Template) Render(variables map[string]any) ([]Piece, error) {
	scope := map[string]any{"empty": "", "blank": ""}
	maps.Copy(scope, variables)
	e := t.engine
	e.pieces = nil
	err := e.guard(func() error { return render.Render(t.root, io.Discard, scope, e.config) })
	return e.pieces, err
}

// pathname stops the library from wrapping an error again at each level of nesting.
const pathname = "template"

// guard calls the library, which panics on some bad input, and words its errors.
func (e *Engine) guard(call func() error) (err error) {
	e.failure = nil
	defer func() {
		if recover() != nil {
			err = errors.New("the template is not valid Liquid. Check its numbers and names")
		}
		if e.failure != nil {
			err = e.failure
		}
	}()
	if err := call(); err != nil {
		reason := strings.TrimSuffix(strings.TrimPrefix(err.Error(), "Liquid error: "), " in "+pathname)
		return fmt.Errorf("the template is not valid Liquid: %.200s", reason)
	}
	return nil
}
