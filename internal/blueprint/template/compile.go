package template

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/osteele/liquid/expressions"
	"github.com/osteele/liquid/render"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// actionTag calls one of the engine's actions. Templates cannot name it.
const actionTag = "action"

const maxNesting = 100

var (
	blockTags = []string{"if", "unless", "case", "for", "capture"}
	otherTags = []string{"elsif", "else", "when", "break", "continue", "assign"}
)

// compiler rewrites a template as a program for the Liquid library. In that program every text, every {{ }}
// and every iteration of a loop is a call back into the engine, which records it and charges it to the budget.
type compiler struct {
	engine  *Engine
	program []string
	// open holds the blocks whose end tags have not been read yet, the innermost last.
	open       []block
	references []Reference
	// locals are the variables that the template sets itself.
	locals map[string]bool
}

// block is a tag, such as if or for, that needs an end tag.
type block struct {
	name string
	// stepsBefore is the engine's count of steps at the opening tag.
	stepsBefore int
	// stepsInside is the cost of one pass through the block. It is filled in at the end tag.
	stepsInside *int
}

func (c *compiler) compile(source string) error {
	if err := scan(source, c.chunk); err != nil {
		return err
	}
	if len(c.open) > 0 {
		return fmt.Errorf("{%% %s %%} has no {%% end%[1]s %%}. Add one", c.open[len(c.open)-1].name)
	}
	return nil
}

func (c *compiler) chunk(ch chunk) error {
	if err := c.engine.Spend(1, 0); err != nil {
		return err
	}
	switch ch.kind {
	case outputChunk:
		return c.output(ch)
	case tagChunk:
		return c.tag(ch)
	default:
		if ch.body != "" {
			write := c.writer()
			c.addAction(func(w io.Writer, _ render.Context) error { return write(w, Piece{Text: ch.body}) })
		}
		return nil
	}
}

// addAction appends to the program a tag that calls a.
func (c *compiler) addAction(a action) {
	c.program = append(c.program, fmt.Sprintf("{%% %s %d %%}", actionTag, len(c.engine.actions)))
	c.engine.actions = append(c.engine.actions, a)
}

// writer returns the function that prints at the current place in the template. Inside a capture it writes plain
// text to the library, so all that is captured counts as one value when it is printed later.
func (c *compiler) writer() func(io.Writer, Piece) error {
	e := c.engine
	if c.inside("capture") {
		return func(w io.Writer, piece Piece) error {
			if err := e.Spend(0, len(piece.Text)); err != nil {
				return err
			}
			_, err := io.WriteString(w, piece.Text)
			return err
		}
	}
	return func(_ io.Writer, piece Piece) error {
		e.pieces = append(e.pieces, piece)
		e.outputBytes += len(piece.Text)
		return e.Spend(0, 0)
	}
}

func (c *compiler) inside(name string) bool {
	return slices.ContainsFunc(c.open, func(b block) bool { return b.name == name })
}

// output compiles a {{ }}.
func (c *compiler) output(ch chunk) error {
	tokens, err := c.readExpression(ch)
	if err != nil {
		return err
	}
	var expression expressions.Expression
	err = c.engine.callLibrary(func() (err error) {
		expression, err = expressions.Parse(withOperatorFilters(tokens))
		return err
	})
	if err != nil {
		return notLiquid(ch)
	}
	write := c.writer()
	c.addAction(func(w io.Writer, ctx render.Context) error {
		value, err := ctx.Evaluate(expression)
		if err != nil {
			return err
		}
		switch value := value.(type) {
		case nil:
			return fmt.Errorf("%s has no value. %s", spell.Quote(ch.source), missingHint)
		case Deferred:
			return write(w, Piece{Expression: ch.source, DeferredID: value.ID})
		default:
			return write(w, Piece{Expression: ch.source, Text: text(value)})
		}
	})
	return nil
}

func (c *compiler) tag(ch chunk) error {
	if name, isEnd := strings.CutPrefix(ch.name, "end"); isEnd {
		return c.end(name)
	}
	if !slices.Contains(blockTags, ch.name) && !slices.Contains(otherTags, ch.name) {
		known := slices.Concat(blockTags, otherTags, []string{"raw", "comment"})
		return fmt.Errorf("%s is not a tag that a blueprint can use.%s The tags are %s. %s",
			spell.Quote(ch.name), spell.DidYouMean(ch.name, known), spell.And(known), rawHint)
	}
	arguments, err := c.arguments(ch)
	if err != nil {
		return err
	}
	c.program = append(c.program, "{% "+ch.name+" "+arguments+" %}")
	if slices.Contains(blockTags, ch.name) {
		return c.begin(ch.name)
	}
	return nil
}

func (c *compiler) begin(name string) error {
	if len(c.open) == maxNesting {
		return fmt.Errorf("tags are nested deeper than the limit of %d. Flatten them", maxNesting)
	}
	b := block{name: name, stepsBefore: c.engine.steps, stepsInside: new(int)}
	c.open = append(c.open, b)
	if name == "for" {
		c.addAction(func(io.Writer, render.Context) error { return c.engine.Spend(*b.stepsInside, 0) })
	}
	return nil
}

func (c *compiler) end(name string) error {
	last := len(c.open) - 1
	if last < 0 || c.open[last].name != name {
		return fmt.Errorf("{%% end%.20s %%} closes no {%% %.20[1]s %%}. Check the order of the tags", name)
	}
	*c.open[last].stepsInside = c.engine.steps - c.open[last].stepsBefore
	c.open = c.open[:last]
	c.program = append(c.program, "{% end"+name+" %}")
	return nil
}

// arguments rewrites what follows the name of a tag.
func (c *compiler) arguments(ch chunk) (string, error) {
	tokens, err := c.readExpression(ch)
	if err != nil {
		return "", err
	}
	switch ch.name {
	case "assign", "capture":
		c.locals[tokens[0]] = true
	case "for":
		c.locals[tokens[0]] = true
		return rewriteFor(tokens), nil
	case "case":
		return pipeTo(textFilter, tokens), nil
	case "when":
		return rewriteWhen(tokens), nil
	}
	return withOperatorFilters(tokens), nil
}
