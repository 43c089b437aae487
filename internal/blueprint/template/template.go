package template

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/osteele/liquid/parser"
	"github.com/osteele/liquid/render"
)

// Template is compiled Liquid.
type Template struct {
	// References lists each use of a variable that the template does not set itself.
	References []Reference

	engine *Engine
	root   render.Node
}

// Reference is one use of a variable in a template.
type Reference struct {
	Variable string
	// Fields are the names that follow the variable, up to the first index or computed name.
	// For .resources.gpu[0].instance they are just "gpu".
	Fields []string
	// Printed is set if the variable and its fields are all that a {{ }} holds, outside any capture.
	// The template then prints the value without looking at it.
	Printed bool
}

// Deferred stands for a value that is not known until after rendering. The caller numbers such values from 1,
// and may pass one only for a reference that is [Reference.Printed].
type Deferred struct{ ID int }

// Piece is a part of a result: either the author's text or one printed value.
type Piece struct {
	Text string
	// Expression is the {{ }} that printed the value. It is empty for the author's text.
	Expression string
	// DeferredID is the ID of the [Deferred] value that was printed, or 0. Such a piece has no Text.
	DeferredID int
}

// Join returns a result as plain text.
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
	isLocal := func(r Reference) bool { return c.locals[r.Variable] }
	t := &Template{engine: e, References: slices.DeleteFunc(c.references, isLocal)}
	err := e.callLibrary(func() (err error) {
		t.root, err = e.config.Compile(strings.Join(c.program, ""), parser.SourceLoc{Pathname: pathname})
		return err
	})
	return t, err
}

// Render runs the template. Each variable is a string, int, float64, bool, nil or [Deferred],
// or a []any or map[string]any of those. Lists and maps print as JSON.
func (t *Template) Render(variables map[string]any) ([]Piece, error) {
	scope := map[string]any{"empty": "", "blank": ""}
	maps.Copy(scope, variables)
	e := t.engine
	e.pieces = nil
	err := e.callLibrary(func() error { return render.Render(t.root, io.Discard, scope, e.config) })
	return e.pieces, err
}
