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
	"strconv"
	"strings"

	"github.com/osteele/liquid/render"
	"github.com/osteele/liquid/tags"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// These limit all the work of one [Engine]. They are far above what an ordinary blueprint needs.
const (
	// maxSteps counts tags and the tokens of expressions, again for each iteration of a loop.
	maxSteps = 500_000
	// maxWorkBytes counts the text that passes through filters and captures.
	maxWorkBytes = 32 << 20
	// maxOutputBytes counts the text of all results.
	maxOutputBytes = 1 << 20
)

// Engine compiles and renders templates on one shared budget. It is not safe for concurrent use.
//
// The Liquid library runs the control flow, and calls back into the engine to print and to apply filters.
// Those callbacks can return nothing but an error, so they leave their results in pieces and failure.
type Engine struct {
	config      render.Config
	filterNames []string
	// actions are the callbacks of all compiled templates. The tag {% action N %} calls the one at index N.
	actions []action

	steps, workBytes, outputBytes int

	// pieces is what the current call of Render has printed so far.
	pieces []Piece
	// failure is the first error of a callback, before the library rewords it.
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
	e.steps += min(steps, maxSteps+1)
	e.workBytes += min(bytes, maxWorkBytes+1)
	switch {
	case e.steps > maxSteps:
		limit := spell.Int(maxSteps)
		return fmt.Errorf("the blueprint takes more than the limit of %s steps to render. Shorten its loops", limit)
	case e.workBytes > maxWorkBytes:
		return errors.New("the blueprint works through more than the limit of 32 MiB of text. " +
			"Shorten its loops and values")
	case e.outputBytes > maxOutputBytes:
		return errors.New("the blueprint renders to more than the limit of 1 MiB. Print less")
	}
	return nil
}

// Exhausted reports whether the budget is used up, so that nothing more will render.
func (e *Engine) Exhausted() bool { return e.Spend(0, 0) != nil }

// fail records the first error of a callback, and returns its argument.
func (e *Engine) fail(err error) error {
	if e.failure == nil {
		e.failure = err
	}
	return err
}

// pathname stops the library from wrapping an error again at each level of nesting.
const pathname = "template"

// callLibrary runs a call into the Liquid library, which panics on some bad input.
// It turns a panic or an error of the library into a message for the blueprint's author.
func (e *Engine) callLibrary(call func() error) (err error) {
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
